"""Imagined cameras for a scene that moves in one plane, which need not be the ground.

The picture is two flat layers: what stands above the ground, in its plane, and the ground behind it.
"""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.homography import sampling_grid
from movie_ros.model.layers import to_images
from movie_ros.training.geometry import FLAT_M, Cameras, WorkSurface, dominant_plane
from movie_ros.training.reprojection import Footage, flat_part, spread

SKY_BEYOND_M = 12.0  # no body in our scenes is so far from its camera
LOWEST_HEIGHT_SHARE = 0.3  # of the camera's height; from lower down, the ground is no longer a picture


class PlanarFootage(Footage):
    # From the side, a plane is a line.
    far_share = 0.0
    nearest_pivot = 0.8

    def __init__(self, frames: Tensor, depths_m: Tensor, fov_deg: float, range_scale: float = 1.0) -> None:
        surface = WorkSurface(frames.shape[1], frames.shape[2], fov_deg)
        depths_m = depths_m.flatten(1)
        first_m = depths_m[0].float()
        self._up, _ = dominant_plane((surface.rays * first_m[:, None])[first_m < SKY_BEYOND_M])
        # A camera that follows a body rises and falls with it.
        heights_m, raised = zip(
            *(_ground(part.float(), -surface.rays @ self._up) for part in depths_m.split(256)), strict=True
        )
        self._heights_m = torch.cat(heights_m)
        standing = torch.cat(raised)

        some = spread(len(frames))
        moving = standing[some] & (standing[some].float().mean(0) < 0.9)
        surface.lay_through((surface.rays * depths_m[some, :, None])[moving], moving.float().mean(0) > 0.02)
        super().__init__(frames, surface, range_scale)

        # A pixel at an edge has some of the body's colour.
        self._standing = standing.view(frames.shape[:3])
        masks = [cv2.dilate(mask, np.ones((3, 3))) for mask in self._standing.byte().numpy()]
        bare = [cv2.inpaint(frame, mask, 1, cv2.INPAINT_NS) for frame, mask in zip(frames.numpy(), masks, strict=True)]
        self._masks = torch.from_numpy(np.stack(masks))
        self._bare = torch.from_numpy(np.stack(bare))

    def foreground(self, index: Tensor) -> Tensor:
        return self._standing[index, None].float()

    def layered_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        sinking_m = -cameras.position_m @ self._up
        heights_m = torch.maximum(self._heights_m[index], sinking_m / (1 - LOWEST_HEIGHT_SHARE))
        through_ground = torch.eye(3) + cameras.position_m[:, :, None] * self._up / heights_m[:, None, None]
        ground = flat_part(
            to_images(self._bare[index]), cameras.projection @ through_ground @ self.surface.lens.inverse()
        )
        layer = torch.cat([to_images(self.frames[index]), self.foreground(index), self._masks[index, None]], 1)
        layer = F.grid_sample(layer, sampling_grid(cameras.homography.inverse(), layer), align_corners=False)
        return torch.cat([ground.lerp_(layer[:, :3], layer[:, 4:]), layer[:, 3:4]], 1)


def _ground(depths_m: Tensor, descents: Tensor) -> tuple[Tensor, Tensor]:
    """For each frame, the camera's height and the pixels of what stands above the ground."""
    near = depths_m < SKY_BEYOND_M
    drops_m = depths_m * descents
    heights_m = drops_m.masked_fill(~near, torch.nan).nanquantile(0.9, dim=1)
    return heights_m, near & (drops_m < heights_m[:, None] - FLAT_M * depths_m.clamp(min=1))
