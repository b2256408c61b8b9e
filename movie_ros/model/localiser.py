"""The warm-started STN's localiser: from one frame, the warp back to the training view."""

import torch
from torch import Tensor, nn

from movie_ros.model.homography import from_offsets, normalised, warp
from movie_ros.model.layers import shrunk, zeroed

THUMBNAIL_PX = 42
PASSES = 3


def thumbnails(images: Tensor) -> Tensor:
    """(batch, 3, height, width) to (batch, 3, THUMBNAIL_PX, THUMBNAIL_PX)."""
    return shrunk(images, THUMBNAIL_PX)


class Localiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 16, 4, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 32, 3, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 32, 3, 2, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 32, 3),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, 128),
            nn.ReLU(inplace=True),
            zeroed(nn.Linear(128, 8)),
        )

    def improve(self, small_images: Tensor, guess: Tensor) -> Tensor:
        """Look at the thumbnails through `guess`, and correct it."""
        seen = (4 * warp(small_images, guess) - 2).contiguous(memory_format=torch.channels_last)
        return normalised(guess @ from_offsets(0.25 * self.layers(seen)))

    def forward(self, images: Tensor, guess: Tensor) -> Tensor:
        """(batch, 3, height, width) in [0, 1] and a (1 or batch, 3, 3) guess, to (batch, 3, 3) homographies."""
        small_images = thumbnails(images)
        for _ in range(PASSES):
            guess = self.improve(small_images, guess)
        return guess
