"""The stand-in, with a scripted person at its gamepad. All that they do reaches `collect` as `Joy` messages."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from sensor_msgs.msg import Joy

from movie_lab.operator.person import CONTENT_STEPS, Person
from movie_ros.core.environment import Vector, episode_seed
from movie_ros.robots.gamepad import LAYOUTS, MARK_BUTTONS
from movie_ros.robots.limiter import shortened
from sim_bridge.standin.node import StandInNode
from sim_bridge.tasks.xarm.cell import PERIOD_S, XArmCell

LAYOUT = LAYOUTS["xbox_wired"]
PRESS_STEPS = 2
LAYING_OUT_STEPS = 4  # for the new layout to show in the picture
HOMING_GAIN_PER_M = 12.0
HOMING_STEPS = 75
NEAR_HOME_M = 0.025
HOME_SPREAD_M = 0.03, 0.08, 0.02
CLEAR_OF_THINGS_M = 0.09  # a tool that may rise goes home at this height or more


class AtTheGamepad(StandInNode):
    def __init__(self) -> None:
        super().__init__()
        self._watches = self.parameter("watches", False, "A model does the jobs, and the person only marks them.")
        assert isinstance(self._env, XArmCell)
        assert self.cell.arm
        self._scene = self._env
        self._home_m = np.array(self.cell.arm.home_m)
        self._pad = self.create_publisher(Joy, self.cell.gamepad.topic, 1)
        self._doing: Iterator[Joy] = repeat(self._joy())
        self._open = False
        self._marks: list[bool] = []
        self.offer("person/work", self._begin)
        self.offer("person/marks", lambda: "".join("1" if solved else "0" for solved in self._marks))
        self.every(PERIOD_S, lambda: self._pad.publish(next(self._doing)))

    def _begin(self) -> str:
        self._doing = self._work()
        return ""

    def _work(self) -> Iterator[Joy]:
        if self._open:  # a fault cut it short
            yield from self._press("discard")
        while True:
            seed = episode_seed(self._seed, self._jobs, training=True)
            self._jobs += 1
            yield from self._go_home(np.random.default_rng(seed))
            self._scene.rearrange(seed)
            yield from repeat(self._joy(), LAYING_OUT_STEPS)
            yield from self._press("start")
            yield from self._watch() if self._watches else self._steer(seed)
            self._marks.append(self._scene.solved)
            yield from self._press("success" if self._marks[-1] else "failure")

    def _steer(self, seed: int) -> Iterator[Joy]:
        scene = self._scene
        person = Person(self.task, scene.action_spec, scene.episode_steps, seed)
        while not person.finished:
            yield self._joy(person.act(scene.teacher_state()))

    def _watch(self) -> Iterator[Joy]:
        solved_steps = 0
        for _ in range(self._scene.episode_steps):
            solved_steps = solved_steps + 1 if self._scene.solved else 0
            if solved_steps > 2 * CONTENT_STEPS:
                return
            yield self._joy()

    def _go_home(self, rng: np.random.Generator) -> Iterator[Joy]:
        """By the sticks, which is quicker than the robot's own homing, and only roughly."""
        scene = self._scene
        axes = len(scene.tool_m)
        home_m = (self._home_m + rng.uniform(-1, 1, 3) * HOME_SPREAD_M)[:axes]
        yield self._joy()
        for _ in range(HOMING_STEPS):
            to_home_m = home_m - scene.tool_m
            if np.linalg.norm(to_home_m) < NEAR_HOME_M:
                return
            if axes == 3 and scene.tool_m[2] < CLEAR_OF_THINGS_M:
                to_home_m[:2] = 0
            yield self._joy(np.append(shortened(HOMING_GAIN_PER_M * to_home_m, 1.0), 1.0))

    def _press(self, mark: str) -> Iterator[Joy]:
        self._open = mark == "start"
        pressed = self._joy()
        pressed.buttons[MARK_BUTTONS.index(mark)] = 1
        yield from repeat(pressed, PRESS_STEPS)
        yield self._joy()

    def _joy(self, action: Vector | None = None) -> Joy:
        """With an action, the dead man's button is held."""
        joy = Joy(axes=[0.0] * 8, buttons=[0] * 6)
        if action is not None:
            joy.buttons[LAYOUT.dead_man_button] = 1
            for axis, travel in zip(self._scene.action_spec.axes, action.tolist(), strict=False):
                if axis.name in LAYOUT.sticks:
                    joy.axes[LAYOUT.sticks[axis.name]] = travel
                else:
                    joy.buttons[LAYOUT.grip_button] = int(travel < 0)
        return joy
