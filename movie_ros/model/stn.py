"""Spatial transformers: MoVie's affine ones, and the homography that `live` uses."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.core.errors import ConfigError
from movie_ros.model.homography import from_offsets, sampling_grid, warp
from movie_ros.model.layers import zeroed
from movie_ros.model.localiser import Localiser

# Localisers by the smallest input side they suit: (channels, kernel, stride, pool) for each of two
# convolutions. Those for sides 224, 84, 109, 53, 39 and 18 are MoVie's; the rest keep their pattern.
Stage = tuple[int, int, int, int]
IMAGE_LOCALISERS: dict[int, tuple[Stage, Stage]] = {
    160: ((8, 7, 2, 4), (10, 5, 2, 4)),
    70: ((8, 7, 1, 4), (10, 5, 1, 4)),
    34: ((8, 7, 1, 4), (10, 5, 1, 3)),
}
FEATURE_LOCALISERS: dict[int, tuple[Stage, Stage]] = {
    80: ((8, 7, 2, 3), (10, 5, 2, 2)),
    48: ((16, 5, 1, 4), (10, 3, 1, 3)),
    33: ((8, 7, 1, 3), (10, 5, 1, 2)),
    24: ((8, 7, 1, 2), (10, 5, 1, 2)),
    12: ((16, 3, 1, 2), (10, 3, 1, 2)),
    4: ((16, 3, 1, 1), (10, 1, 1, 2)),
}


class AffineStn(nn.Module):
    """Predicts an affine map from its input and resamples the input with it. Starts as the identity."""

    def __init__(self, shape: tuple[int, int, int], designs: dict[int, tuple[Stage, Stage]]) -> None:
        super().__init__()
        inputs, height, width = shape
        stages = next((design for side, design in designs.items() if min(height, width) >= side), None)
        if stages is None:
            raise ConfigError(f"An STN needs at least {min(designs)} px a side, and gets {height}x{width} here.")
        self.localiser = nn.Sequential()
        for channels, kernel, stride, pool in stages:
            self.localiser.extend([nn.Conv2d(inputs, channels, kernel, stride), nn.MaxPool2d(pool), nn.ReLU()])
            inputs = channels
            height, width = (((side - kernel) // stride + 1) // pool for side in (height, width))
        self.localiser.extend([nn.Flatten(), nn.Linear(inputs * height * width, 32), nn.ReLU()])
        self.affine = zeroed(nn.Linear(32, 6))
        self.affine.bias.data.copy_(torch.eye(2, 3).flatten())

    def forward(self, images: Tensor) -> Tensor:
        entries = self.affine(self.localiser(images))
        matrices = torch.cat([F.pad(entries, (0, 2)), torch.ones_like(entries[:, :1])], 1).view(-1, 3, 3)
        return F.grid_sample(images, sampling_grid(matrices, images), align_corners=False)


class HomographyStn(nn.Module):
    """A warp shared by all frames, which the localiser may correct for each one."""

    start: Tensor
    follows: Tensor  # 1 to run the localiser from `start` on each frame, 0 to use `start` itself

    def __init__(self) -> None:
        super().__init__()
        self.localiser = Localiser()
        self.offsets = nn.Parameter(torch.zeros(8))
        self.register_buffer("start", torch.eye(3))
        self.register_buffer("follows", torch.ones(()))

    def forward(self, images: Tensor) -> Tensor:
        coarse = self.start[None]
        if torch.jit.is_tracing() or self.follows:  # a traced graph must hold both cases
            coarse = torch.where(self.follows != 0, self.localiser(images, coarse), coarse)
        return warp(images, coarse @ from_offsets(self.offsets))
