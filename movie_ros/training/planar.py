"""Imagined cameras for a scene that moves in one plane, which need not be the ground.

The picture is two layers: what stands above the ground, near its plane, and the flat ground behind it.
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
MOST_RELIEF = 0.1  # of the plane's distance; what stands further from it would tear
RELIEF_REACH_PX = 9  # the width of the blur that carries a limb's relief to the pixels that it can move onto
SAME_DEPTH_SHARE = 0.005
DIMMEST = 0.1  # what lies past an edge may be unlit, as the sky is beside a floor
MOST_GLINT = 0.25  # of white
BODY_SHADING_SHARE = 0.5
SHADE_PATCHES = 4  # along a side of the picture


class PlanarFootage(Footage):
    # From the side, a plane is a line.
    far_share = 0.0
    nearest_pivot = 0.8

    def __init__(
        self,
        frames: Tensor,
        depths_m: Tensor,
        fov_deg: float,
        range_scale: float = 1.0,
        shading_std: float = 0.0,
        replace_fixtures: bool = False,
    ) -> None:
        self._shading_std = shading_std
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
        self._foregrounds = self._standing
        if replace_fixtures:
            self._foregrounds = self._standing & _before_the_fixtures(depths_m).view_as(self._standing)
        self._reliefs = torch.stack([self._relief(*one) for one in zip(depths_m, self._standing, strict=True)])

    def foreground(self, index: Tensor) -> Tensor:
        return self._foregrounds[index, None].float()

    def layered_from(self, index: Tensor, cameras: Cameras) -> Tensor:
        sinking_m = -cameras.position_m @ self._up
        heights_m = torch.maximum(self._heights_m[index], sinking_m / (1 - LOWEST_HEIGHT_SHARE))
        through_ground = torch.eye(3) + cameras.position_m[:, :, None] * self._up / heights_m[:, None, None]
        bare = to_images(self._bare[index])
        brightness = (DIMMEST + 2 * torch.rand(len(index), 1)).clamp(max=1)
        ground = flat_part(bare, cameras.projection @ through_ground @ self.surface.lens.inverse(), brightness)
        body = _glinting(to_images(self.frames[index]), bare)
        if self._shading_std:
            ground = _shaded(ground, self._shading_std)
            body = _shaded(body, BODY_SHADING_SHARE * self._shading_std)
        layer = torch.cat([body, self.foreground(index), self._masks[index, None]], 1)
        layer = F.grid_sample(layer, self._body_grid(index, cameras), align_corners=False)
        return torch.cat([ground.lerp_(layer[:, :3], layer[:, 4:]), layer[:, 3:4]], 1)

    def _relief(self, depths_m: Tensor, standing: Tensor) -> Tensor:
        """(1, height, width): how much nearer than the plane the body is, as a share of the plane's distance."""
        relief = (self.surface.heights_m(depths_m.float()) / depths_m).clamp(-MOST_RELIEF, MOST_RELIEF)
        relief = relief.view_as(standing).where(standing, 0)
        total, weight = (
            torch.from_numpy(cv2.GaussianBlur(one.numpy(), (RELIEF_REACH_PX, RELIEF_REACH_PX), 1))
            for one in (relief, standing.float())
        )
        return relief.where(standing, total / weight.clamp(min=1e-6))[None].half()

    def _body_grid(self, index: Tensor, cameras: Cameras) -> Tensor:
        """The plane's homography and the parallax off it, as between a walker's left and right legs."""
        reliefs = self._reliefs[index].float()
        grid = sampling_grid(cameras.homography.inverse(), reliefs)
        distances_m = self.surface.camera_height_m + cameras.position_m @ self.surface.up
        epipoles = (cameras.position_m @ self.surface.lens / distances_m[:, None])[:, None, None]
        relief = F.grid_sample(reliefs, grid, align_corners=False)[:, 0, ..., None]
        return grid + relief * (epipoles[..., :2] - grid * epipoles[..., 2:])


def _shaded(images: Tensor, std: float) -> Tensor:
    """The sky's brightness depends on where the camera points, and a limb's on the side that is seen."""
    gains = torch.exp(std * torch.randn(len(images), 1, SHADE_PATCHES, SHADE_PATCHES))
    return (images * F.interpolate(gains, images.shape[2:], mode="bilinear")).clamp_(max=1)


def _glinting(images: Tensor, bare: Tensor) -> Tensor:
    """A thin or faint thing, such as a rail, may stand out far more from another side."""
    gain = (4 * torch.rand(len(images), 1, 1, 1) - 2).clamp(min=0)
    contrast = images - bare
    faint = contrast.abs().amax(1, keepdim=True) < MOST_GLINT
    return images + gain * contrast * faint


def _before_the_fixtures(depths_m: Tensor) -> Tensor:
    """Fixtures are walls and tables: the furthest thing that a fixed camera sees at each pixel."""
    furthest_m = depths_m[spread(len(depths_m))].amax(0)
    return depths_m < (1 - SAME_DEPTH_SHARE) * furthest_m


def _ground(depths_m: Tensor, descents: Tensor) -> tuple[Tensor, Tensor]:
    """For each frame, the camera's height and the pixels of what stands above the ground."""
    near = depths_m < SKY_BEYOND_M
    drops_m = depths_m * descents
    heights_m = drops_m.masked_fill(~near, torch.nan).nanquantile(0.9, dim=1)
    return heights_m, near & (drops_m < heights_m[:, None] - FLAT_M * depths_m.clamp(min=1))
