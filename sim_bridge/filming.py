"""Films a simulated task as the corrector in front of its model needs it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from movie_ros.core.environment import Frame, Sensed
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ObservationSpec
from movie_ros.recording.results import RunResult
from movie_ros.view.geometry import Size
from movie_ros.view.reference import Reference
from sim_bridge.tasks import Simulation

if TYPE_CHECKING:
    from sim_bridge.tasks.scene import Scene

CAMERA_SCALE = 2  # a camera has more pixels than a model takes, and the picture is corrected before it is shrunk
CAMERA_SIZED_FROM_PX = 224
LARGEST_SIDE_PX = 1280
FrameSink = Callable[[RunResult, Frame, Frame], None]  # the run so far, the camera's frame, the policy's


def camera_size(observation: ObservationSpec) -> Size:
    size = observation.width_px, observation.height_px
    if max(size) >= CAMERA_SIZED_FROM_PX:
        return size
    return CAMERA_SCALE * size[0], CAMERA_SCALE * size[1]


def scene_of(env: Simulation) -> "Scene":
    if not hasattr(env, "shot"):
        raise ConfigError("This task gives pictures alone, with no depth or joints. Use a reference of --sensor rgb.")
    return env  # type: ignore[return-value]


class Film:
    def __init__(self, env: Simulation, size: Size | None, *, with_depth: bool) -> None:
        """With no `size`, it is the picture alone, at the model's size."""
        self._env = env
        self._scene = scene_of(env) if size else None
        self._size = size
        self._with_depth = with_depth

    @classmethod
    def for_reference(cls, env: Simulation, reference: Reference | None) -> "Film":
        if reference is None or reference.workcell is None:
            return cls(env, None, with_depth=False)
        if max(reference.size) > LARGEST_SIDE_PX:
            raise ConfigError(f"The simulator films up to {LARGEST_SIDE_PX} px. Make the reference with --task.")
        return cls(env, reference.size, with_depth=reference.workcell.has_depth)

    def shot(self) -> Sensed:
        if self._scene and self._size:
            return self._scene.shot(self._size, with_depth=self._with_depth)
        return Sensed(self._env.frame())
