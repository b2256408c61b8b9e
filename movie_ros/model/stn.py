"""Spatial transformers: MoVie's affine ones, and those that `live` uses."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.core.errors import ConfigError
from movie_ros.model.homography import affine_grid, from_offsets, warp
from movie_ros.model.layers import shrunk, zeroed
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
STEADIER_PX = 84
# MoVie's for that size, with a stride in the place of some pooling: a quarter of the work.
STEADIER_LOCALISER = {STEADIER_PX: ((8, 7, 2, 2), (10, 5, 1, 4))}

OFFSET_PENALTY = 10.0
# A zoom, a turn, two slides, a stretch, a shear and two perspectives, each as a homography's eight offsets.
MOTIONS = torch.tensor(
    [
        [1.0, 0, 0, 0, 1, 0, 0, 0],
        [0, -1, 0, 1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 0],
        [1, 0, 0, 0, -1, 0, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 1],
    ]
)
# A plainly trained encoder misreads anything tall that a warp makes lean, so zooms and turns are far cheaper.
MOTION_PENALTIES = torch.tensor([1.0, 1, 15, 15, 50, 50, 50, 50])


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
        # Pooling rounds down, so the last rows and columns never reach the result.
        for _, kernel, stride, pool in reversed(stages):
            height, width = ((side * pool - 1) * stride + kernel for side in (height, width))
        self._crop = 0, width - shape[2], 0, height - shape[1]
        self.affine = nn.Linear(32, 6)
        self.reset()

    def reset(self) -> None:
        """To the identity."""
        zeroed(self.affine).bias.data.copy_(torch.eye(2, 3).flatten())

    def matrices(self, images: Tensor) -> Tensor:
        """(batch, 2, 3)."""
        # Negative padding crops too, and unlike a slice keeps the gradient's channels last.
        predicted: Tensor = self.affine(self.localiser(F.pad(images, self._crop)))
        return predicted.view(-1, 2, 3)

    def forward(self, images: Tensor, corner: tuple[int, int] | None = None) -> Tensor:
        """With `corner`, only that many of the top left rows and columns."""
        matrices = self.matrices(images)
        if images.requires_grad:  # the sampler's gradient has channels first, and mixed layouts add up slowly
            images = images.view_as(images)
            images.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
        return F.grid_sample(images, affine_grid(matrices, images, corner), align_corners=False)


class SharedWarp(nn.Module):
    """One homography for all frames: a start that a search chose, and offsets that gradients find."""

    start: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.offsets = nn.Parameter(torch.zeros(8))
        self.register_buffer("start", torch.eye(3))

    def aim(self, start: Tensor, *, follows: bool) -> None:
        """Begin again from the (3, 3) homography `start`. Only an STN with a localiser `follows`."""
        self.start.copy_(start)
        self.offsets.zero_()

    def penalty(self) -> Tensor:
        """Keeps still the parts of a warp that the arm's path says nothing about."""
        return OFFSET_PENALTY * self.offsets.square().sum()


class HomographyStn(SharedWarp):
    """For a prepared model: its localiser may correct the warp on each frame."""

    follows: Tensor  # 1 to run the localiser from `start` on each frame, 0 to use `start` itself
    recorded = False  # a recorded graph must hold both cases

    def __init__(self) -> None:
        super().__init__()
        self.localiser = Localiser()
        self.register_buffer("follows", torch.ones(()))

    def aim(self, start: Tensor, *, follows: bool) -> None:
        super().aim(start, follows=follows)
        self.follows.fill_(follows)

    def homographies(self, images: Tensor) -> Tensor:
        """(1 or batch, 3, 3), for (batch, 3, height, width) images in [0, 1]."""
        coarse = self.start[None]
        if self.recorded or self.follows:
            coarse = torch.where(self.follows != 0, self.localiser(images, coarse), coarse)
        return coarse @ from_offsets(self.offsets)

    def forward(self, images: Tensor) -> Tensor:
        return warp(images, self.homographies(images))


class FixedStn(SharedWarp):
    """For a model with nothing prepared. Its offsets are amounts of each of `MOTIONS`."""

    motions: Tensor
    motion_penalties: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("motions", MOTIONS.clone(), persistent=False)
        self.register_buffer("motion_penalties", MOTION_PENALTIES.clone(), persistent=False)

    def penalty(self) -> Tensor:
        return self.offsets.square() @ self.motion_penalties

    def homographies(self, images: Tensor) -> Tensor:
        """(1 or batch, 3, 3)."""
        return self.start @ from_offsets(self.offsets[None] @ self.motions)

    def forward(self, images: Tensor) -> Tensor:
        """Warps (batch, 3, height, width) images in [0, 1]."""
        return warp(images, self.homographies(images))


class SteadyingStn(FixedStn):
    """For such a model if it sees several frames. An affine STN learns to undo the camera's motion between them."""

    def __init__(self) -> None:
        super().__init__()
        self.steadier = AffineStn((3, STEADIER_PX, STEADIER_PX), STEADIER_LOCALISER)

    def aim(self, start: Tensor, *, follows: bool) -> None:
        super().aim(start, follows=follows)
        self.steadier.reset()

    def homographies(self, images: Tensor) -> Tensor:
        affine = self.steadier.matrices(shrunk(images, STEADIER_PX))
        steadying = torch.cat([affine, torch.eye(3, device=images.device)[2:].expand(len(affine), 1, 3)], 1)
        return steadying @ super().homographies(images)
