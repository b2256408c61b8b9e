"""Plane-to-plane warps. A (..., 3, 3) matrix maps output to source coordinates, edges at -1 and 1."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.layers import pixel_centres

UNSEEN_GREY = 0.5


def from_offsets(offsets: Tensor) -> Tensor:
    """(..., 8) differences from the identity to matrices."""
    return torch.eye(3, device=offsets.device) + F.pad(offsets, (0, 1)).view(*offsets.shape[:-1], 3, 3)


def to_offsets(matrices: Tensor) -> Tensor:
    return (normalised(matrices) - torch.eye(3, device=matrices.device)).flatten(-2)[..., :8]


def normalised(matrices: Tensor) -> Tensor:
    """The same warps, scaled so that the last entry is 1 or -1."""
    return matrices / matrices[..., 2:, 2:].abs().clamp(min=1e-3)


def project(matrices: Tensor, points: Tensor) -> Tensor:
    """(batch, 3, 3) and (points, 2) to (batch, points, 2). Points past the horizon land far away."""
    mapped = matrices[..., :2] @ points.T + matrices[..., 2:]
    return (mapped[:, :2] / mapped[:, 2:].clamp(min=0.02)).transpose(1, 2)


@cache
def _centres(height: int, width: int, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return pixel_centres(height, width).to(device)


def sampling_grid(matrices: Tensor, images: Tensor) -> Tensor:
    """(batch, height, width, 2) for `grid_sample`, from one matrix or one for each image."""
    count, _, height, width = map(int, images.shape)  # a tracer would make them tensors
    grid = project(matrices, _centres(height, width, images.device))
    return grid.reshape(-1, height, width, 2).expand(count, -1, -1, -1)


def affine_grid(matrices: Tensor, images: Tensor, corner: tuple[int, int] | None = None) -> Tensor:
    """As `sampling_grid`, for (batch, 2, 3) matrices, and for only the top left `corner` of the output."""
    _, _, height, width = map(int, images.shape)
    rows, columns = corner or (height, width)
    centres = _centres(height, width, images.device).view(height, width, 2)
    per_x, per_y, offset = matrices[..., None, None].unbind(2)
    return (per_x * centres[0, :columns, 0] + (per_y * centres[:rows, :1, 1] + offset)).permute(0, 2, 3, 1)


def warp(images: Tensor, matrices: Tensor) -> Tensor:
    """Resample (batch, 3, height, width) images in [0, 1]; what they do not cover turns grey."""
    return F.grid_sample(images - UNSEEN_GREY, sampling_grid(matrices, images), align_corners=False) + UNSEEN_GREY
