"""Trains the pixel encoder and the localiser on footage from the training camera."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.core.environment import TeachingEnvironment
from movie_ros.model.config import ModelConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.folder import Model
from movie_ros.model.homography import from_offsets, project, warp
from movie_ros.model.layers import device_of, mlp, to_images
from movie_ros.model.localiser import PASSES, Localiser, thumbnails
from movie_ros.training.augment import randomly_shifted
from movie_ros.training.optimise import Progress, minimise
from movie_ros.training.recipe import READER_WIDTH
from movie_ros.training.reprojection import DepthFootage, Footage, relit

BATCH = 32
UNMOVED_PER_BATCH = 6
LEFTOVER_WARP_STD = 0.025  # of each homography entry: what a good STN still gets wrong


def film(env: TeachingEnvironment, snapshots: Tensor, progress: Progress, range_scale: float = 1.0) -> Footage:
    shape = env.observation_spec.frame_shape
    frames = torch.empty((len(snapshots), *shape), dtype=torch.uint8)
    depths_m = torch.empty((len(snapshots), *shape[:2]), dtype=torch.float16)
    for index, snapshot in enumerate(snapshots.numpy()):
        env.restore(snapshot)
        frames[index], depths_m[index] = torch.from_numpy(env.frame()), torch.from_numpy(env.depth_m().copy())
        progress((index + 1) / len(snapshots), {})
    return DepthFootage(frames, depths_m, env.fov_deg, range_scale)


def rectified_batch(footage: Footage, index: Tensor) -> Tensor:
    """(batch, 1, 3, height, width): imagined views, nearly warped back, and a few frames as they are."""
    moved = index[UNMOVED_PER_BATCH:]
    cameras, _ = footage.draw_cameras(len(moved))
    leftover = from_offsets(LEFTOVER_WARP_STD * torch.randn(len(moved), 8) * torch.rand(len(moved), 1))
    rectified = warp(relit(footage.seen_from(moved, cameras)), cameras.homography @ leftover)
    return torch.cat([relit(to_images(footage.frames[index[:UNMOVED_PER_BATCH]])), rectified])[:, None]


def jittered_batch(footage: Footage, index: Tensor) -> Tensor:
    return randomly_shifted(footage.frames[index, None])


class StateReader(nn.Module):
    """The encoder's convolutions with a small head that estimates scene state."""

    def __init__(self, config: ModelConfig, state_size: int, sibling: Model | None = None) -> None:
        super().__init__()
        self.encoder = ImageEncoder(config.backbone, config.observation)
        self.head = mlp(config.backbone.encoder.pooled_size(config.observation), READER_WIDTH, READER_WIDTH, state_size)
        for convolution in self.encoder.convolutions:
            nn.init.kaiming_normal_(convolution.get_parameter("weight"), nonlinearity="relu")
        if sibling:
            self.encoder.convolutions.load_state_dict(sibling.encoder.convolutions.state_dict())

    def forward(self, stacks: Tensor) -> Tensor:
        state: Tensor = self.head(self.encoder.pooled(stacks.to(device_of(self))))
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
    reader: StateReader,
    batch_of: Callable[[Tensor], Tensor],
    states: Tensor,
    updates: int,
    progress: Progress,
    weights: Tensor | None = None,
) -> None:
    """`weights`, like `states`, is (frames, state size)."""

    def loss() -> Tensor:
        index = torch.randint(len(states), (BATCH,))
        errors = F.smooth_l1_loss(reader(batch_of(index)).cpu(), states[index], beta=0.05, reduction="none")
        return (errors if weights is None else errors * weights[index]).mean()

    parameters = [*reader.encoder.convolutions.parameters(), *reader.head.parameters()]
    minimise(loss, parameters, updates, 3e-3, progress)


@torch.no_grad()
def reading_errors(reader: StateReader, batch_of: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    """(state size,): the typical error of each number that `reader` gives."""
    errors = [reader(batch_of(index)) - states[index] for index in torch.randint(len(states), (16, BATCH))]
    return 1.5 * torch.cat(errors).abs().median(0).values  # a standard deviation that outliers leave alone


def fit_localiser(localiser: Localiser, footage: Footage, updates: int, progress: Progress) -> None:
    """Each pass learns from the errors that the pass before it really leaves."""
    work_area, device = footage.surface.work_area, device_of(localiser)

    def loss() -> Tensor:
        with torch.no_grad():
            cameras, guess = footage.draw_cameras(BATCH)
            seen = footage.seen_from(torch.randint(len(footage.frames), (BATCH,)), cameras)
            small_images = relit(thumbnails(seen)).to(device)
        points = work_area[torch.randint(len(work_area), (24,))].to(device)
        truth, guess, errors = project(cameras.homography.to(device), points), guess.to(device), []
        for _ in range(PASSES):
            guess = localiser.improve(small_images, guess.detach())
            # The root gives small errors weight: the last pass has only those to learn from.
            errors.append(((project(guess, points) - truth).abs().mean((1, 2)) + 0.01).sqrt().mean())
        return torch.stack(errors).mean()

    minimise(loss, localiser.parameters(), updates, 2e-3, progress)
