"""What a reference knows of the cell in 3D."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.arm import Arm
from movie_ros.view.spatial.pinhole import Camera, Mask
from movie_ros.view.spatial.shading import Shading

MEASURED_PX = 256  # the longer side of the pictures that are measured. More would not keep 30 Hz on one core.
ARM_FITS_FROM = 0.6  # of its outline, in the footage. A good calibration gives 0.85, and one that is 3 cm off 0.15.
COLOUR_BINS = 32
EXPOSURES = 0.8, 0.9, 1.0, 1.1, 1.25  # the shading of a surface changes with the side that it is seen from


@dataclass(frozen=True, eq=False)
class Palette:
    """Which colours are the arm's."""

    odds: Floats  # by the bins of red, green and blue: the chance that such a pixel shows the arm

    @classmethod
    def of(cls, arm_pixels: Picture, other_pixels: Picture) -> "Palette":
        """From (count, 3) pixels of each."""
        arm = _histogram(arm_pixels)
        other = _histogram(other_pixels)
        return cls(np.asarray(arm / (arm + other + 1e-6), np.float32))

    def armness(self, picture: Picture) -> Floats:
        """For each pixel, the chance that it shows the arm."""
        return np.asarray(self.odds.take(_bins(picture)))


def _bins(pixels: Picture) -> np.typing.NDArray[np.int32]:
    levels = (pixels // (256 // COLOUR_BINS)).astype(np.int32)
    return np.asarray((levels[..., 0] * COLOUR_BINS + levels[..., 1]) * COLOUR_BINS + levels[..., 2])


def _histogram(pixels: Picture) -> Floats:
    exposed = np.concatenate([_bins(cv2.convertScaleAbs(pixels, alpha=gain)) for gain in EXPOSURES])  # type: ignore[arg-type]
    return np.asarray(np.bincount(exposed, minlength=COLOUR_BINS**3) / len(exposed))


@dataclass(frozen=True, eq=False)
class Workcell:
    """The world's frame is the arm's base if there is an arm, and otherwise the training camera's."""

    home: Camera  # at the size that pictures are measured at, which the three maps have too
    backdrop: Picture  # the training view without the arm, at the size of the reference's picture
    nearness: Floats  # of the backdrop: measured, or else the work surface's
    steady: Mask  # where the backdrop stayed the same, so that the pose may be found by it
    work_area: Mask  # where things lay or moved
    ever_moved: Mask  # there, and wherever else anything passed
    has_depth: bool
    usual_shares: tuple[float, ...] = (1.0, 1.0, 1.0)  # of each kind of evidence, that agreed in the footage
    usual_cover: float = 0.0  # the most of the work area that things covered in the footage
    arm: Arm | None = None
    palette: Palette | None = None  # these two with an arm
    shading: Shading | None = None
    surface_height_m: float = 0.0  # above the arm's base

    @property
    def arm_fits(self) -> bool:
        """Whether the URDF lay on the arm in the footage, so that the colours read under it are the arm's."""
        return self.usual_shares[1] >= ARM_FITS_FROM
