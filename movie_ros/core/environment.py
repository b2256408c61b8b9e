"""What evaluation and training need from a task."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.specs import ActionSpec, ObservationSpec

Frame = NDArray[np.uint8]  # (height, width, 3), RGB
Vector = NDArray[np.float32]
Teacher = Callable[[Vector], Vector]  # scene state to action

MAX_DELAY_STEPS = 2


@dataclass(frozen=True)
class Outcome:
    applied: Vector  # the action after the robot's limits
    reward: float
    success: bool


class Environment(Protocol):
    observation_spec: ObservationSpec
    action_spec: ActionSpec
    episode_steps: int

    def reset(self, seed: int) -> None: ...

    def step(self, action: Vector | None) -> Outcome:
        """Advance one control period. `None` means stop."""

    def frame(self) -> Frame: ...

    def robot_state(self) -> Vector: ...


class TeachingEnvironment(Environment, Protocol):
    """The extra access that the fast training recipe takes. Nothing at run time uses it."""

    fov_deg: float

    def scene_state(self) -> Vector:
        """Everything the task depends on, scaled to about unit size."""

    def snapshot(self) -> Vector: ...

    def restore(self, snapshot: Vector) -> None: ...

    def depth_m(self) -> NDArray[np.float32]:
        """The training camera's depth image, along its optical axis."""


class DelayLine:
    """Holds actions back by 0 to `MAX_DELAY_STEPS` periods, fixed by an episode's seed."""

    def __init__(self, episode_seed: int) -> None:
        steps = int(np.random.default_rng([episode_seed, 1]).integers(MAX_DELAY_STEPS + 1))
        self._in_flight: deque[Vector | None] = deque([None] * steps)

    def exchange(self, action: Vector | None) -> Vector | None:
        self._in_flight.append(action)
        return self._in_flight.popleft()


def episode_seed(run_seed: int, episode: int, *, training: bool = False) -> int:
    """Training and evaluation draw from separate streams, whatever seeds they are given."""
    return int(np.random.SeedSequence([int(training), run_seed, episode]).generate_state(1, np.uint64)[0])
