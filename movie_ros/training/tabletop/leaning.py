"""One warp puts a moved camera's table back, and leaves all that stands on it leaning.

With no depth, a shear imitates that. It leaves in place the row of the picture where the table is under the tool, so
the robot's state still holds. Rows run from -1 at the top to 1.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.homography import sampling_grid, warp
from movie_ros.model.layers import to_images
from movie_ros.training.geometry import Cameras
from movie_ros.training.reprojection import Footage, flat_part, spread
from movie_ros.training.views import Views

MAX_LEAN = 1.0  # sideways, for each step upwards: about what 45° round the table gives
STANDING_FROM = 0.1  # a difference from the bare table, of full brightness


def _shears(rows: Tensor) -> Tensor:
    """One in five is none."""
    count = len(rows)
    lean = MAX_LEAN * (2 * torch.rand(count) - 1) * (1.5 * torch.rand(count) - 0.3).clamp(0, 1)
    shears = torch.eye(3).repeat(count, 1, 1)
    shears[:, 0, 1] = lean
    shears[:, 0, 2] = -lean * rows
    return shears


def leaning(views: Views, tool_rows: Tensor) -> Views:
    """The whole picture is sheared, and the marks go with it."""
    shears = _shears(tool_rows[views.places])
    marks = views.marks.clone()
    marks[..., 0] -= shears[:, :1, 1] * marks[..., 1] + shears[:, :1, 2]
    return views._replace(images=warp(views.images[:, 0], shears)[:, None], marks=marks)


class LeaningFootage(Footage):
    """Only what stands on the table leans. A localiser that learns from this goes by the table, and not by the arm."""

    def __init__(self, frames: Tensor, range_scale: float, tool_rows: Tensor) -> None:
        super().__init__(frames, None, range_scale)
        self._tool_rows = tool_rows
        some = to_images(frames[spread(len(frames))])
        self._bare = (some / _light(some)).median(0).values

    def seen_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        images = to_images(self.frames[index])
        bare = self._bare * _light(images)
        standing = ((images - bare).abs().amax(1, keepdim=True) > STANDING_FROM).float()
        grid = sampling_grid(_shears(self._tool_rows[index]), images)
        leaned, cover = F.grid_sample(torch.cat([images, standing], 1), grid, align_corners=False).split(3, 1)
        return flat_part(bare.lerp(leaned, cover).clamp(0, 1), cameras.homography)


def _light(images: Tensor) -> Tensor:
    return images.mean((2, 3), keepdim=True).clamp(min=0.01)
