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
Teacher = Callable[[Vector], Vector]  # a teacher's state to an action


@dataclass(frozen=True)
class Outcome:
    applied: Vector  # the action after the robot's limits
    reward: float
    success: bool
    last: bool = False  # the task ends the episode here
    terminal: bool = False  # and not because time ran out


class Environment(Protocol):
    observation_spec: ObservationSpec
    action_spec: ActionSpec
    episode_steps: int  # at most
    delay_range_steps: tuple[int, int]  # the least and most periods from a frame to its action's effect
    reports_success: bool  # if not, a run's score is its mean return

    def reset(self, seed: int) -> None: ...

    def step(self, action: Vector | None) -> Outcome:
        """Advance one control period. `None` means stop."""

    def frame(self) -> Frame: ...

    def robot_state(self) -> Vector: ...


class TeachingEnvironment(Environment, Protocol):
    """The extra access that the fast training recipe takes. Nothing at run time uses it."""

    fov_deg: float

    def scene_state(self) -> Vector:
        """What the encoder learns to read from a frame, scaled to about unit size."""

    def teacher_state(self) -> Vector: ...

    def marks(self) -> NDArray[np.float32]:
        """(points, 2), perhaps none: where in the picture some things worth finding are. Its edges are at -1 and 1."""

    def snapshot(self) -> Vector: ...

    def restore(self, snapshot: Vector) -> None: ...

    def depth_m(self) -> NDArray[np.float32]:
        """The training camera's depth image, along its optical axis."""


class DelayLine:
    """Holds actions back by a number of periods that an episode's seed draws from a range."""

    def __init__(self, episode_seed: int, range_steps: tuple[int, int]) -> None:
        steps = int(np.random.default_rng([episode_seed, 1]).integers(*range_steps, endpoint=True))
        self._in_flight: deque[Vector | None] = deque([None] * steps)

    def exchange(self, action: Vector | None) -> Vector | None:
        self._in_flight.append(action)
        return self._in_flight.popleft()


def episode_seed(run_seed: int, episode: int, *, training: bool = False) -> int:
    """Training and evaluation draw from separate streams, whatever seeds they are given."""
    return int(np.random.SeedSequence([int(training), run_seed, episode]).generate_state(1, np.uint64)[0])
