"""What evaluation and training need from a task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.specs import ActionSpec, ObservationSpec

Frame = NDArray[np.uint8]  # (height, width, 3), RGB
Vector = NDArray[np.float32]
Teacher = Callable[[Vector], Vector]  # a teacher's state to an action


@dataclass(frozen=True)
class StepResult:
    applied: Vector  # the action after the robot's limits
    reward: float
    success: bool
    last: bool = False  # the task ends the episode here
    terminal: bool = False  # and not because time ran out


@dataclass(frozen=True)
class Sensed:
    """A camera's picture, with what else was measured at that moment."""

    picture: Frame
    depth_m: NDArray[np.float32] | None = None  # aligned to the picture, and 0 where there is none
    joints: Mapping[str, float] | Sequence[float] | None = None


class Environment(Protocol):
    observation_spec: ObservationSpec
    action_spec: ActionSpec
    episode_steps: int  # at most
    delay_range_steps: tuple[int, int]  # the least and most periods from a frame to its action's effect
    reports_success: bool  # if not, a run's score is its mean return

    def reset(self, seed: int) -> None:
        """Begin the episode that `seed` draws."""

    def step(self, action: Vector | None) -> StepResult:
        """Advance one control period. `None` means stop."""

    def frame(self) -> Frame: ...

    def robot_state(self) -> Vector:
        """(channels,), as `observation_spec.state` orders them and in their units."""


class TeachingEnvironment(Environment, Protocol):
    """The extra access that the fast training recipe takes. Nothing at run time uses it."""

    fov_deg: float

    def scene_state(self) -> Vector:
        """What the encoder learns to read from a frame, scaled to about unit size."""

    def teacher_state(self) -> Vector:
        """What the task's teacher reads, which may be more than a frame shows."""

    def marks(self) -> NDArray[np.float32]:
        """(points, 2), perhaps none: where in the picture some things worth finding are. Its edges are at -1 and 1."""

    def snapshot(self) -> Vector:
        """All that `restore` needs to draw the scene as it is now."""

    def restore(self, snapshot: Vector) -> None: ...

    def depth_m(self) -> NDArray[np.float32]:
        """The training camera's depth image, along its optical axis."""


def episode_seed(run_seed: int, episode: int, *, training: bool = False) -> int:
    """Training and evaluation draw from separate streams, whatever seeds they are given."""
    return int(np.random.SeedSequence([int(training), run_seed, episode]).generate_state(1, np.uint64)[0])
