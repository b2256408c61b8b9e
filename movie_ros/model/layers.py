"""Building blocks shared by the networks."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ACTIVATIONS = {"elu": nn.ELU, "relu": nn.ReLU}


def mlp(*sizes: int, activation: str = "elu") -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), ACTIVATIONS[activation]()]
    return nn.Sequential(*layers[:-1])


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def pixel_centres(height: int, width: int) -> Tensor:
    """(height * width, 2) as x, y, row by row, with the image's edges at -1 and 1."""
    x, y = ((2 * torch.arange(side) + 1) / side - 1 for side in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(-1, 2)


def shrunk(images: Tensor, side_px: int) -> Tensor:
    """Average by whole pixels as far as that goes, then resample the rest of the way."""
    pooled = F.avg_pool2d(images, [max(int(side) // side_px, 1) for side in images.shape[-2:]])
    return pooled if pooled.shape[-2:] == (side_px, side_px) else F.interpolate(pooled, side_px, mode="bilinear")


def to_images(frames: Tensor) -> Tensor:
    """uint8 (..., height, width, 3) to float (..., 3, height, width) in [0, 1]."""
    return frames.movedim(frames.ndim - 1, frames.ndim - 3) / 255  # ONNX takes no negative axes here


def to_frames(images: Tensor) -> Tensor:
    """The inverse of `to_images`."""
    return (images * 255).round().clamp(0, 255).byte().movedim(-3, -1).contiguous()
