"""Trains the pixel encoder and the localiser on footage from the training camera."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.core.environment import TeachingEnvironment
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.homography import from_offsets, project, warp
from movie_ros.model.layers import mlp, to_images
from movie_ros.model.localiser import PASSES, Localiser, thumbnails
from movie_ros.training.optimise import Progress, minimise
from movie_ros.training.reprojection import Footage, relit

BATCH = 32
UNMOVED_PER_BATCH = 6
LEFTOVER_WARP_STD = 0.025  # of each homography entry: what a good STN still gets wrong


def film(env: TeachingEnvironment, snapshots: Tensor, progress: Progress) -> Footage:
    shape = env.observation_spec.frame_shape
    frames = torch.empty((len(snapshots), *shape), dtype=torch.uint8)
    depths_m = torch.empty((len(snapshots), *shape[:2]), dtype=torch.float16)
    for index, snapshot in enumerate(snapshots.numpy()):
        env.restore(snapshot)
        frames[index], depths_m[index] = torch.from_numpy(env.frame()), torch.from_numpy(env.depth_m().copy())
        progress((index + 1) / len(snapshots), "")
    return Footage(frames, depths_m, env.fov_deg)


def rectified_batch(footage: Footage, index: Tensor) -> Tensor:
    """(batch, 1, 3, height, width): imagined views, nearly warped back, and a few frames as they are."""
    moved = index[UNMOVED_PER_BATCH:]
    cameras, _ = footage.draw_cameras(len(moved), far_share=0.35)
    leftover = from_offsets(LEFTOVER_WARP_STD * torch.randn(len(moved), 8) * torch.rand(len(moved), 1))
    rectified = warp(relit(footage.seen_from(moved, cameras)), cameras.homography @ leftover)
    return torch.cat([relit(to_images(footage.frames[index[:UNMOVED_PER_BATCH]])), rectified])[:, None]


def jittered_batch(footage: Footage, index: Tensor) -> Tensor:
    """TD-MPC's augmentation: each frame slides by up to a 21st of its side, its edge repeated."""
    images = to_images(footage.frames[index])
    height, width = images.shape[2:]
    pad = height // 21
    padded = F.pad(images, (pad,) * 4, mode="replicate")
    corners = torch.randint(2 * pad + 1, (len(index), 2)).tolist()
    crops = [
        image[:, top : top + height, left : left + width] for image, (top, left) in zip(padded, corners, strict=True)
    ]
    return torch.stack(crops)[:, None]


class StateReader(nn.Module):
    """The encoder's convolutions with a small head that estimates scene state."""

    def __init__(self, encoder: ImageEncoder, pooled_size: int, width: int, state_size: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, mlp(pooled_size, width, width, state_size)
        for convolution in encoder.convolutions:
            nn.init.kaiming_normal_(convolution.get_parameter("weight"), nonlinearity="relu")

    def forward(self, stacks: Tensor) -> Tensor:
        state: Tensor = self.head(self.encoder.pooled(stacks))
        return state

    @torch.no_grad()
    def chained(self, state_encoder: nn.Sequential) -> ImageEncoder:
        """The pixel encoder: this reader followed by `state_encoder`, their adjoining layers merged."""
        first, second = (
            [layer for layer in part if isinstance(layer, nn.Linear)] for part in (self.head, state_encoder)
        )
        merged = second[0].weight @ first[-1].weight, second[0](first[-1].bias)
        sources = [*((layer.weight, layer.bias) for layer in first[:-1]), merged]
        sources += [(layer.weight, layer.bias) for layer in second[1:]]
        targets = [layer for layer in self.encoder.head if isinstance(layer, nn.Linear)]
        for layer, (weight, bias) in zip(targets, sources, strict=True):
            layer.weight.copy_(weight)
            layer.bias.copy_(bias)
        return self.encoder


def fit_reader(
    reader: StateReader, batch_of: Callable[[Tensor], Tensor], states: Tensor, updates: int, progress: Progress
) -> None:
    def loss() -> Tensor:
        index = torch.randint(len(states), (BATCH,))
        return F.smooth_l1_loss(reader(batch_of(index)), states[index], beta=0.05)

    parameters = [*reader.encoder.convolutions.parameters(), *reader.head.parameters()]
    minimise(loss, parameters, updates, 3e-3, progress)


def fit_localiser(localiser: Localiser, footage: Footage, updates: int, progress: Progress) -> None:
    """Each pass learns from the errors that the pass before it really leaves."""
    work_area = footage.surface.work_area

    def loss() -> Tensor:
        with torch.no_grad():
            cameras, guess = footage.draw_cameras(BATCH, far_share=0.35)
            seen = footage.seen_from(torch.randint(len(footage.frames), (BATCH,)), cameras)
            small_images = relit(thumbnails(seen))
        points = work_area[torch.randint(len(work_area), (24,))]
        truth, errors = project(cameras.homography, points), []
        for _ in range(PASSES):
            guess = localiser.improve(small_images, guess.detach())
            # The root gives small errors weight: the last pass has only those to learn from.
            errors.append(((project(guess, points) - truth).abs().mean((1, 2)) + 0.01).sqrt().mean())
        return torch.stack(errors).mean()

    minimise(loss, localiser.parameters(), updates, 2e-3, progress)
