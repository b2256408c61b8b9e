"""Augmentation that imagines a moved camera, from the training camera's colour and depth alone.

One warp can put the work surface back, but what stands on it then leans. Showing the
networks that lean is what lets a warp rescue them later.
"""

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.homography import normalised, project, sampling_grid
from movie_ros.model.layers import to_images
from movie_ros.training.geometry import AZIMUTH, FLAT_M, ROLL, Cameras, WorkSurface

# The largest moves that the localiser learns to undo in one go, by the columns of `geometry`.
WARM_RANGE = torch.cat([torch.tensor([45.0, 20, 20, 8, 8]).deg2rad(), torch.tensor([0.33, 0.25])])
# How far around the scene the encoder learns to bear the lean.
FAR_AZIMUTH_RAD = 1.6
FAR_ROLL_RAD = 0.8
FAR_SHARE = 0.35
MAX_THICKNESS_M = 0.04  # a guess at how deep a tool or a small object is behind its front face
COPIES = 4
PAINTED_LEVELS = 24  # out of 255, and far above the sensor's noise


def near_moves(count: int, range_scale: float) -> Tensor:
    """Moves within a multiple of `WARM_RANGE`, small ones included."""
    return range_scale * WARM_RANGE * (2 * torch.rand(count, 7) - 1) * (1.4 * torch.rand(count, 1)).clamp(max=1)


def far_moves(count: int, share: float) -> Tensor:
    """Large orbits and rolls in `share` of the rows; the others are zero."""
    moves = torch.zeros(count, 7)
    moves[:, [AZIMUTH, ROLL]] = (2 * torch.rand(count, 2) - 1) * torch.tensor([FAR_AZIMUTH_RAD, FAR_ROLL_RAD])
    return moves * (torch.rand(count, 1) < share)


def relit(images: Tensor) -> Tensor:
    """Random exposure, white balance and sensor noise."""
    count = len(images)
    gain = torch.exp(0.12 * torch.randn(count, 1, 1, 1) + 0.04 * torch.randn(count, 3, 1, 1))
    noise = torch.randn(images.shape[1:]) * (0.02 * torch.rand(count, 1, 1, 1))
    return noise.addcmul_(images, gain).clamp_(0, 1)


class Footage:
    """Training-view frames, uint8 (count, height, width, 3). Without depth the scene is taken to be flat."""

    far_share = FAR_SHARE
    nearest_pivot = 0.5

    def __init__(self, frames: Tensor, surface: WorkSurface | None = None, range_scale: float = 1.0) -> None:
        self.frames = frames
        self._range_scale = range_scale
        self.marks = torch.zeros(len(frames), 0, 2)  # points in each frame that the encoder's keypoints should find
        self.surface = surface or WorkSurface.assumed(frames[spread(len(frames))])

    def draw_cameras(self, count: int) -> tuple[Cameras, Tensor]:
        """Cameras that keep most of the work area in view, each with a rough guess of its homography."""
        far = far_moves(2 * count, self.far_share * self._range_scale**2)
        pivots = self.nearest_pivot + (1 - self.nearest_pivot) * torch.rand(2 * count)
        cameras = self.surface.cameras(far + near_moves(2 * count, self._range_scale), pivots)
        in_view = (
            (
                project(cameras.homography, self.surface.work_area[:: len(self.surface.work_area) // 64 + 1])
                .abs()
                .amax(-1)
                < 1
            )
            .float()
            .mean(1)
        )
        kept = (in_view < 0.75).float().argsort(stable=True)[:count]
        return cameras[kept], self.surface.cameras(far[kept], pivots[kept]).homography

    def seen_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        """Frames `index` as `cameras` would see them: (batch, 3, height, width) in [0, 1]."""
        return self.layered_from(index, cameras)[:, :3]

    def layered_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        """As `seen_from`, with `foreground` as a fourth channel."""
        return torch.cat([flat_part(to_images(self.frames[index]), cameras.homography), self.foreground(index)], 1)

    def foreground(self, index: Tensor) -> Tensor:
        """(batch, 1, height, width): 0 where there is known to be only ground or sky, else 1."""
        return torch.ones(len(index), 1, *self.frames.shape[1:3])


class DepthFootage(Footage):
    def __init__(self, frames: Tensor, depths_m: Tensor, fov_deg: float, range_scale: float = 1.0) -> None:
        some = spread(len(frames))
        super().__init__(frames, WorkSurface.measured(depths_m[some], fov_deg), range_scale)
        self._depths_m = depths_m.flatten(1)
        self._bare = self._bare_scene(some)

    def foreground(self, index: Tensor) -> Tensor:
        raised = self.surface.heights_m(self._depths_m[index].float()) > FLAT_M
        return torch.maximum(raised.view(len(index), 1, *self.frames.shape[1:3]), self._painted(self.frames[index]))

    def layered_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        frames = self.frames[index]
        depths_m = self._depths_m[index].float()
        heights_m = self.surface.heights_m(depths_m)
        raised = heights_m > FLAT_M
        flat = torch.where(raised.view(*frames.shape[:3], 1), self._bare, frames)
        images = flat_part(torch.cat([to_images(flat), self._painted(flat)], 1), cameras.homography)

        # Depth shows only front faces, so copies of each point, set back along its ray, add bulk.
        sample, pixel = raised.nonzero(as_tuple=True)
        rays = self.surface.rays[pixel]
        room_m = (heights_m[sample, pixel] / -(rays @ self.surface.up)).clamp(0, MAX_THICKNESS_M)
        setback_m = room_m * torch.rand(len(index))[sample] * torch.linspace(0, 1, COPIES)[:, None]
        directions = (cameras.projection[sample] * rays[:, None]).sum(-1).T
        origins = (cameras.projection @ cameras.position_m[..., None])[sample, :, 0].T
        x, y, distance_m = directions[:, None] * (depths_m[sample, pixel] + setback_m) - origins[:, None]
        colours = F.pad(frames.flatten(1, 2)[sample, pixel] / 255, (0, 1), value=1.0)
        _splat(images, sample, x / distance_m, y / distance_m, distance_m, colours)
        return images

    def _painted(self, frames: Tensor) -> Tensor:
        """Where the usual colour is gone. A goal that lies flat has no depth of its own."""
        return ((frames.short() - self._bare).abs().amax(-1) > PAINTED_LEVELS)[:, None].float()

    def _bare_scene(self, index: Tensor) -> Tensor:
        """Each pixel's usual colour with nothing standing in front, inpainted where that never happens."""
        frames = self.frames[index].float()
        raised = self.surface.heights_m(self._depths_m[index].float()) > FLAT_M
        usual = frames.masked_fill(raised.view(*frames.shape[:3], 1), torch.nan).nanmedian(0).values
        hidden = usual[..., 0].isnan().byte().numpy()
        return torch.from_numpy(cv2.inpaint(usual.nan_to_num().byte().numpy(), hidden, 2, cv2.INPAINT_TELEA))


def spread(count: int) -> Tensor:
    """The indices of up to 600 frames, evenly spaced among `count`."""
    return torch.linspace(0, count - 1, min(count, 600)).long()


def flat_part(images: Tensor, homographies: Tensor, brightness: Tensor | float = 1.0) -> Tensor:
    """Past each edge the picture goes on for a random way, then takes one of its own colours times `brightness`."""
    count = len(images)
    grid = sampling_grid(normalised(homographies.inverse()), images)
    seen = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    low, high = 1 + 1.5 * torch.rand(2, count, 2, 1, 1) ** 2
    x, y = grid.unbind(-1)
    beyond = (x < -low[:, 0]) | (x > high[:, 0]) | (y < -low[:, 1]) | (y > high[:, 1])
    row, column = (torch.randint(side, (count,)) for side in images.shape[2:])
    colour = brightness * images[torch.arange(count), :, row, column]
    return torch.where(beyond[:, None], colour[..., None, None], seen).contiguous()


def _splat(images: Tensor, sample: Tensor, x: Tensor, y: Tensor, distance_m: Tensor, colours: Tensor) -> None:
    """Paint (copies, points) into `images`, nearest on top. Copies are spread within a pixel to close holes."""
    count, _, height, width = images.shape
    spread_x, spread_y = 0.2 * torch.tensor([[-1, 1, 1, -1], [-1, 1, -1, 1]])[..., None]
    column = ((x + 1) * (width / 2) + spread_x).floor()
    row = ((y + 1) * (height / 2) + spread_y).floor()
    visible = (column >= 0) & (column < width) & (row >= 0) & (row < height) & (distance_m > 0.05)
    target = (sample * (height * width) + (row * width + column).long()) * visible
    # Nearness in the high bits and the point's number in the low ones: one max finds the winner.
    key = (((1e4 / distance_m).long() << 32) + torch.arange(len(sample))) * visible
    winners = torch.zeros(count * height * width, dtype=torch.long)
    winners.scatter_reduce_(0, target.flatten(), key.flatten(), "amax")
    painted = winners.nonzero()[:, 0]
    images.flatten(2)[painted // (height * width), :, painted % (height * width)] = colours[
        winners[painted] & 0xFFFFFFFF
    ]
