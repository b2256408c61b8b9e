"""Films the training view, and makes batches of augmented views of it."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.environment import TeachingEnvironment
from movie_ros.model.homography import from_offsets, warp
from movie_ros.model.layers import to_images
from movie_ros.model.localiser import thumbnails
from movie_ros.training.augment import randomly_shifted
from movie_ros.training.optimise import Progress
from movie_ros.training.planar import PlanarFootage
from movie_ros.training.recipe import FastRecipe, RecordedRecipe
from movie_ros.training.reprojection import DepthFootage, Footage, relit

UNMOVED_SHARE = 3 / 16  # of a batch, so that the training view itself stays familiar
CACHED_BATCHES = 48


class Views(NamedTuple):
    places: Tensor  # in the footage
    images: Tensor  # (batch, 1, 3, height, width)
    marks: Tensor  # (batch, points, 2), where these images have them
    foregrounds: Tensor  # (batch, 1, 1, height, width), in [0, 1]


class Glimpses(NamedTuple):
    """What the localiser learns from."""

    thumbnails: Tensor
    homographies: Tensor
    guesses: Tensor  # of those


ViewsOf = Callable[[Tensor], Views]
Shown = TypeVar("Shown", Views, Glimpses)


def film(env: TeachingEnvironment, snapshots: Tensor, progress: Progress, recipe: FastRecipe) -> Footage:
    """A frame and a depth image of each of the (frames, size) `snapshots`."""
    shape = env.observation_spec.frame_shape
    marks = []
    frames = torch.empty((len(snapshots), *shape), dtype=torch.uint8)
    depths_m = torch.empty((len(snapshots), *shape[:2]), dtype=torch.float16)
    for index, snapshot in enumerate(snapshots.numpy()):
        env.restore(snapshot)
        frames[index] = torch.from_numpy(env.frame())
        depths_m[index] = torch.from_numpy(env.depth_m().copy())
        marks.append(env.marks())
        progress((index + 1) / len(snapshots), {})
    filmed = frames, depths_m, env.fov_deg, recipe.camera_range
    footage = (
        PlanarFootage(*filmed, recipe.shading_std, recipe.replace_fixtures) if recipe.planar else DepthFootage(*filmed)
    )
    footage.marks = torch.from_numpy(np.stack(marks))
    return footage


def rectified_batch(footage: Footage, index: Tensor, leftover_std: float) -> Views:
    """Imagined views, nearly warped back, and a few frames as they are."""
    unmoved, moved = index.tensor_split([int(UNMOVED_SHARE * len(index))])
    cameras, _ = footage.draw_cameras(len(moved))
    leftover = from_offsets(leftover_std * torch.randn(len(moved), 8) * torch.rand(len(moved), 1))
    seen, foregrounds = footage.layered_from(moved, cameras).split(3, 1)
    rectified, foregrounds = warp(torch.cat([relit(seen), foregrounds], 1), cameras.homography @ leftover).split(3, 1)
    images = torch.cat([relit(to_images(footage.frames[unmoved])), rectified])[:, None]
    marks = torch.nn.functional.pad(footage.marks[moved], (0, 1), value=1.0) @ leftover.inverse().mT
    marks = torch.cat([footage.marks[unmoved], marks[..., :2] / marks[..., 2:]])
    return Views(index, images, marks, torch.cat([footage.foreground(unmoved), foregrounds])[:, None])


def jittered_batch(footage: Footage, index: Tensor) -> Views:
    """Plain training has no marks, and takes everything for foreground."""
    images = randomly_shifted(footage.frames[index, None])
    return Views(index, images, footage.marks[index, :0], torch.ones_like(images[:, :, :1]))


def augmented(footage: Footage, recipe: RecordedRecipe, index: Tensor) -> Views:
    """Views of the footage's frames `index`, as the recipe trains on them."""
    return (
        rectified_batch(footage, index, recipe.leftover_warp_std) if recipe.prepare else jittered_batch(footage, index)
    )


def glimpses(footage: Footage, index: Tensor) -> Glimpses:
    cameras, guesses = footage.draw_cameras(len(index))
    return Glimpses(thumbnails(footage.seen_from(index, cameras)), cameras.homography, guesses)


class ViewCache(Generic[Shown]):
    """Imagining a view costs nearly as much as learning from it, so each is shown a few times, well apart."""

    def __init__(self, views_of: Callable[[Tensor], Shown], frame_count: int, showings: int) -> None:
        self._views_of: Callable[[Tensor], Shown] = views_of
        self._frame_count = frame_count
        self._showings = showings
        self._waiting: list[Tensor] = []

    def __call__(self, count: int) -> Shown:
        if not self._waiting:
            index = torch.randint(self._frame_count, (CACHED_BATCHES if self._showings > 1 else 1, count))
            batches = list(map(self._views_of, index))
            self._views: Shown = type(batches[0])(*map(torch.cat, zip(*batches, strict=True)))
            orders = (torch.randperm(index.numel()) for _ in range(self._showings))
            self._waiting = [part for order in orders for part in order.split(count)]
        part = self._waiting.pop()
        return type(self._views)(*(column[part] for column in self._views))
