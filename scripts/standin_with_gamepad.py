"""The stand-in, with a written controller at the gamepad. `teleoperate.py` starts it."""

from sensor_msgs.msg import Joy

from movie_ros.core.noise import slow_noise
from movie_ros.ros.collector_node import DEAD_MAN_BUTTON, STICKS
from movie_ros.ros.process import run_node
from sim_bridge.rendering import select_gl

select_gl()

from sim_bridge.standin.node import StandInNode  # noqa: E402
from sim_bridge.teachers.xarm import reach  # noqa: E402

UNSTEADINESS = 0.2  # of a stick's travel


class Steered(StandInNode):
    def __init__(self) -> None:
        super().__init__()
        self._pad, self._noises = self.create_publisher(Joy, "/joy", 1), slow_noise(0, 2, UNSTEADINESS)
        self._holding = False
        self.offer("standin/take_pad", lambda: self._hold(True))
        self.offer("standin/drop_pad", lambda: self._hold(False))
        self.every(0.04, self._steer)

    def _hold(self, holding: bool) -> str:
        self._holding = holding
        return ""

    def _steer(self) -> None:
        axes, buttons = [0.0] * 6, [0] * 6
        wanted = reach(self._env.teacher_state()) + next(self._noises)
        axes[STICKS["tcp_vx"]], axes[STICKS["tcp_vy"]] = wanted.clip(-1, 1).tolist()
        buttons[DEAD_MAN_BUTTON] = int(self._holding)
        self._pad.publish(Joy(axes=axes, buttons=buttons))


if __name__ == "__main__":
    raise SystemExit(run_node("__main__:Steered"))
