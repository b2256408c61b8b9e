"""How a person does one job: a task's written controller, made late, hesitant, unsteady and sometimes wrong."""

import pkgutil
from collections import deque

import numpy as np

from movie_lab.teachers.recipes import RECIPES
from movie_ros.core.environment import Teacher, Vector
from movie_ros.core.noise import slow_noise
from movie_ros.core.specs import ActionSpec
from sim_bridge.tasks.xarm.cell import SPAN_M

# Where each task's scene state has the goal. The places of all that moves come before it.
GOALS = {"xarm-reach": slice(2, 4), "xarm-push": slice(4, 6), "xarm-pick-place": slice(6, 8)}
MISJUDGING_SHARE = 0.2
MISJUDGED_M = 0.08, 0.12
# Steps are the gamepad's, at 25 Hz.
REACTION_STEPS = 1, 3
ARM_LAG_STEPS = 4
FORESIGHT = 0.5, 0.9  # the share of both lags that is allowed for; the rest overshoots
PACES = 0.65, 1.0  # of the controller's speed
PAUSE_CHANCE = 0.015
PAUSE_STEPS = 5, 18
FIRST_PAUSE_STEPS = 0, 10
UNSTEADINESS = 0.3  # of the speed that is asked for
CONTENT_BELOW = 0.2  # of a stick's travel
CONTENT_WITHIN_M = 0.03  # of the goal, in a task that has nothing to let go of
CONTENT_STEPS = 10
PATIENCE = 2.5  # times the task's own length


class Person:
    def __init__(self, task: str, action: ActionSpec, episode_steps: int, seed: int) -> None:
        self._teacher: Teacher = pkgutil.resolve_name(RECIPES[task].teacher)
        self._goal = GOALS[task]
        self._sticks = np.array(action.capped)
        self._rng = rng = np.random.default_rng([seed, 4])
        self._noises = slow_noise(seed, action.size, UNSTEADINESS)
        reaction_steps = self._draw_steps(REACTION_STEPS)
        self._seen: deque[Vector] = deque(maxlen=2 + reaction_steps)
        self._lead_steps = rng.uniform(*FORESIGHT) * (reaction_steps + ARM_LAG_STEPS)
        self._pace = rng.uniform(*PACES)
        self._paused_steps = self._draw_steps(FIRST_PAUSE_STEPS)
        bearing_rad = rng.uniform(0, 2 * np.pi)
        error_m = rng.uniform(*MISJUDGED_M) if rng.random() < MISJUDGING_SHARE else 0.0
        self._goal_error = error_m / SPAN_M * np.array([np.cos(bearing_rad), np.sin(bearing_rad)])
        self._steps_left = PATIENCE * episode_steps
        self._content_steps = 0
        self._held = np.ones(action.size, np.float32)

    @property
    def finished(self) -> bool:
        """Content, or out of patience."""
        return self._content_steps >= CONTENT_STEPS or self._steps_left <= 0

    def act(self, scene_state: Vector) -> Vector:
        believed = scene_state.copy()
        believed[self._goal] += self._goal_error
        self._seen.append(believed)
        self._steps_left -= 1
        wanted = self._teacher(self._foreseen())
        speed = float(np.linalg.norm(wanted[self._sticks]))
        self._content_steps = self._content_steps + 1 if speed < CONTENT_BELOW or self._near(believed) else 0
        if not self._paused_steps and self._rng.random() < PAUSE_CHANCE:
            self._paused_steps = self._draw_steps(PAUSE_STEPS)
        if self._paused_steps:
            self._paused_steps -= 1
            return np.where(self._sticks, np.float32(0), self._held)
        self._held = np.where(self._sticks, self._pace * (wanted + speed * next(self._noises)), wanted).clip(-1, 1)
        return self._held

    def _near(self, believed: Vector) -> bool:
        brought = believed[self._goal.start - 2 : self._goal.start]
        return bool(self._sticks.all() and SPAN_M * np.linalg.norm(brought - believed[self._goal]) < CONTENT_WITHIN_M)

    def _foreseen(self) -> Vector:
        earlier = self._seen[0]
        foreseen = self._seen[min(len(self._seen) - 1, 1)].copy()
        moving = slice(self._goal.start)
        foreseen[moving] += self._lead_steps * (foreseen - earlier)[moving]
        return foreseen

    def _draw_steps(self, limits: tuple[int, int]) -> int:
        return int(self._rng.integers(*limits, endpoint=True))
