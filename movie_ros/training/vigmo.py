"""ViGMO's strong augmentations and encoder regularisers, which every recipe that offers it shares."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.camera.pictures import PICTURE_SUFFIXES, files_in, read_square
from movie_ros.core.environment import Frame
from movie_ros.core.errors import tell_user
from movie_ros.training.augment import as_stacks
from movie_ros.training.recipe import VigmoRecipe

OVERLAY_PX = 84
OVERLAY_COUNT = 2000
LEAVES = 120
REPLACED_SHARE = 0.5


def dead_leaves(rng: np.random.Generator) -> Frame:
    """Shapes that hide one another, most of them small. Such pictures have a photograph's statistics."""
    palette = rng.uniform(40, 215, 3) + rng.uniform(20, 110) * rng.standard_normal((LEAVES, 3)) * rng.random(3) ** 0.3
    palette = (palette + rng.normal(0, rng.uniform(0, 60), (LEAVES, 1))).clip(0, 255)
    radii_px = OVERLAY_PX / np.linspace(0.6, rng.uniform(3, 25), LEAVES)
    picture = np.empty((OVERLAY_PX, OVERLAY_PX, 3), np.uint8)
    picture[:] = palette[0]
    for radius_px, colour in zip(radii_px[: rng.integers(3, LEAVES)], palette, strict=False):
        corners = rng.uniform(0, OVERLAY_PX, 2) + radius_px * rng.uniform(-1, 1, (rng.integers(3, 7), 2))
        cv2.fillConvexPoly(picture, cv2.convexHull(corners.astype(np.int32)), colour.tolist(), cv2.LINE_AA)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.3 + 3 * rng.random() ** 2), np.uint8)


@cache
def _drawn_overlays() -> list[Frame]:
    rng = np.random.default_rng(0)
    return [dead_leaves(rng) for _ in range(OVERLAY_COUNT)]


class StrongAugmentation:
    """Takes and gives (batch, stack, 3, height, width) in [0, 1]. The frames of a stack share one draw."""

    def __init__(self, recipe: VigmoRecipe) -> None:
        self._overlays = None if recipe.vigmo == "conv" else _overlays_of(recipe.overlay_folder)
        self._on_gpu: Tensor | None = None

    def __call__(self, stacks: Tensor, foregrounds: Tensor | None = None) -> Tensor:
        """Given `foregrounds`, some overlays replace the background: a blend never shows one at full contrast."""
        if self._overlays is None:
            return _randomly_convolved(stacks)
        overlays = as_stacks(self._drawn(self._overlays, stacks), stacks.dtype)
        if foregrounds is None:
            return stacks.lerp(overlays, 0.5)
        replaces = (torch.rand(len(stacks), 1, 1, 1, 1) < REPLACED_SHARE) & (foregrounds.amin((1, 2, 3, 4), True) < 0.5)
        return stacks.lerp(overlays, torch.where(replaces, 1 - foregrounds, 0.5))

    def _drawn(self, pictures: list[Frame], stacks: Tensor) -> Tensor:
        count, size, _, height, width = stacks.shape
        chosen = torch.randint(len(pictures), (count,), device=stacks.device)
        if stacks.is_cpu:
            resized = (cv2.resize(pictures[index], (width, height)) for index in chosen.tolist())
            # One copy for each frame: torch blends ten times slower where it must broadcast over interleaved channels.
            return torch.from_numpy(np.stack([cv2.merge([picture] * size) for picture in resized]))
        if self._on_gpu is None:
            every = np.stack([cv2.resize(picture, (width, height)) for picture in pictures])
            self._on_gpu = torch.from_numpy(every).to(stacks.device)
        return self._on_gpu[chosen]


def _overlays_of(folder: str) -> list[Frame]:
    if not folder:
        return _drawn_overlays()
    files = files_in(Path(folder), PICTURE_SUFFIXES)
    if len(files) > OVERLAY_COUNT:
        tell_user(f"Of the {len(files):,} pictures in {folder}, {OVERLAY_COUNT:,} drawn at random are used.")
    chosen = np.random.default_rng(0).permutation(len(files))[:OVERLAY_COUNT]
    return [read_square(files[index], OVERLAY_PX) for index in chosen]


def _randomly_convolved(stacks: Tensor) -> Tensor:
    planes = F.pad(stacks.transpose(0, 1).flatten(1, 2), (1, 1, 1, 1), mode="replicate")
    kernels = torch.randn(3 * len(stacks), 3, 3, 3, device=stacks.device).to(stacks.dtype)
    return F.conv2d(planes, kernels, groups=len(stacks)).sigmoid().view_as(stacks.transpose(0, 1)).transpose(0, 1)


def regulariser(strong: Tensor, weak: Tensor) -> Tensor:
    """The squared distance between two views' normalised features. Only the strong view moves."""
    return 2 - 2 * torch.cosine_similarity(strong, weak.detach(), -1).mean()


class Contrast(nn.Module):
    """CURL's loss: each query must pick its own key out of the batch."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.eye(size))

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Both are (..., batch, size)."""
        logits = queries @ self.weight @ keys.detach().transpose(-1, -2)
        return -logits.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean()
