"""A camera's pose and lens, as an orbit about the point it looks at."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from movie_ros.view.spatial.pinhole import Pose, pose_of


def _about(axis: int, angle_deg: float) -> NDArray[np.float64]:
    cos = np.cos(np.radians(angle_deg))
    sin = np.sin(np.radians(angle_deg))
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    rotation = np.eye(3)
    rotation[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
    return rotation


@dataclass(frozen=True)
class View:
    """Positive azimuth moves the camera to its right; positive pan turns it right, positive
    tilt up, and positive roll anticlockwise as seen from behind it."""

    look_at_m: tuple[float, float, float]
    distance_m: float
    elevation_deg: float
    fov_deg: float
    azimuth_deg: float = 0.0
    pan_deg: float = 0.0
    tilt_deg: float = 0.0
    roll_deg: float = 0.0

    @property
    def position_m(self) -> NDArray[np.float64]:
        return np.asarray(self.look_at_m + self.distance_m * self._orbit[:, 2])

    @property
    def rotation(self) -> NDArray[np.float64]:
        """Columns are the camera's right, up and backward axes, as MuJoCo has them."""
        return self._orbit @ _about(1, -self.pan_deg) @ _about(0, self.tilt_deg) @ _about(2, self.roll_deg)

    @property
    def pose(self) -> Pose:
        """Of its optical frame: right, down and forward."""
        return pose_of(self.rotation * (1, -1, -1), self.position_m)

    @property
    def _orbit(self) -> NDArray[np.float64]:
        return _about(2, self.azimuth_deg + 90) @ _about(0, 90 - self.elevation_deg)

    def carried(self, offset_m: NDArray[np.float64]) -> "View":
        """Moved without turning."""
        return replace(self, look_at_m=tuple(self.look_at_m + offset_m))

    def placed(self, position_m: NDArray[np.float64]) -> "View":
        """Moved there, and aimed at the same point again."""
        x, y, z = position_m - self.look_at_m
        return replace(
            self,
            distance_m=float(np.linalg.norm([x, y, z])),
            azimuth_deg=float(np.degrees(np.arctan2(y, x))),
            elevation_deg=float(np.degrees(np.arctan2(z, np.hypot(x, y)))),
        )


@dataclass(frozen=True)
class Rig:
    """A scene's training view, and how its named shifts move the camera."""

    training_view: View
    novel_azimuth_deg: float
    sweep_azimuth_deg: float
    sweep_rise_m: float
    sweep_period_steps: int
    shake_std_m: float
    shake_limit_m: float
    wide_fov_deg: float
    clutter_areas_m: tuple[tuple[tuple[float, float], tuple[float, float]], ...]  # lowest and highest x, y

    def novel(self, view: View) -> View:
        return replace(view, azimuth_deg=view.azimuth_deg + self.novel_azimuth_deg)

    def swept(self, view: View, sweep: float) -> View:
        """`sweep` runs from -1 to 1."""
        swung = replace(view, azimuth_deg=view.azimuth_deg + self.sweep_azimuth_deg * sweep)
        return swung.placed(swung.position_m + np.array([0, 0, self.sweep_rise_m * (1 - abs(sweep))]))

    def shaken(self, view: View, offset_m: NDArray[np.float64]) -> View:
        return view.placed(view.position_m + offset_m)
