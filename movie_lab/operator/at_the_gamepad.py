"""The stand-in, with a written controller at the gamepad. `teleoperate.py` starts it."""

from sensor_msgs.msg import Joy

from movie_ros.core.noise import slow_noise
from movie_ros.robots.gamepad import LAYOUTS
from movie_ros.ros.process import run_node
from sim_bridge.rendering import select_gl

select_gl()

from movie_lab.teachers.xarm import reach  # noqa: E402
from sim_bridge.standin.node import StandInNode  # noqa: E402

LAYOUT = LAYOUTS["xbox_wired"]
UNSTEADINESS = 0.2  # of a stick's travel


class Steered(StandInNode):
    def __init__(self) -> None:
        super().__init__()
        self._pad = self.create_publisher(Joy, "collect/joy", 1)
        self._noises = slow_noise(0, 2, UNSTEADINESS)
        self._holding = False
        self.offer("standin/take_pad", lambda: self._hold(True))
        self.offer("standin/drop_pad", lambda: self._hold(False))
        self.every(0.04, self._steer)

    def _hold(self, holding: bool) -> str:
        self._holding = holding
        return ""

    def _steer(self) -> None:
        axes = [0.0] * 6
        buttons = [0] * 6
        if self._holding:
            wanted = reach(self._env.teacher_state()) + next(self._noises)
            axes[LAYOUT.sticks["tcp_vx"]], axes[LAYOUT.sticks["tcp_vy"]] = wanted.clip(-1, 1).tolist()
            buttons[LAYOUT.dead_man_button] = 1
        self._pad.publish(Joy(axes=axes, buttons=buttons))


if __name__ == "__main__":
    raise SystemExit(run_node("__main__:Steered"))
