"""What a reference knows of the cell in 3D."""

from dataclasses import dataclass

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.arm import Arm
from movie_ros.view.spatial.habits import Habits
from movie_ros.view.spatial.palette import Palette
from movie_ros.view.spatial.pinhole import Camera, Mask
from movie_ros.view.spatial.shading import Shading

MEASURED_PX = 256  # the longer side of the pictures that are measured. More would not keep 30 Hz on one core.
ARM_FITS_FROM = 0.6  # of its outline, in the footage. A good calibration gives 0.85, and one that is 3 cm off 0.15.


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
    habits: Habits | None = None  # without depth, from footage of the robot at work

    @property
    def arm_fits(self) -> bool:
        """Whether the URDF lay on the arm in the footage, so that the colours read under it are the arm's."""
        return self.usual_shares[1] >= ARM_FITS_FROM
