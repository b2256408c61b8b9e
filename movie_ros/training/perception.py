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
from movie_ros.training.planar import PlanarFootage
from movie_ros.training.recipe import READER_WIDTH, FastRecipe, PreparingRecipe, RecordedRecipe
from movie_ros.training.reprojection import DepthFootage, Footage, relit
from movie_ros.training.vigmo import Contrast, StrongAugmentation, regulariser

BATCH = 32
UNMOVED_PER_BATCH = 6
ECHOED_BATCHES = 48
LEFTOVER_WARP_STD = 0.025  # of each homography entry: what a good STN still gets wrong


def film(env: TeachingEnvironment, snapshots: Tensor, progress: Progress, recipe: FastRecipe) -> Footage:
    shape = env.observation_spec.frame_shape
    frames = torch.empty((len(snapshots), *shape), dtype=torch.uint8)
    depths_m = torch.empty((len(snapshots), *shape[:2]), dtype=torch.float16)
    for index, snapshot in enumerate(snapshots.numpy()):
        env.restore(snapshot)
        frames[index], depths_m[index] = torch.from_numpy(env.frame()), torch.from_numpy(env.depth_m().copy())
        progress((index + 1) / len(snapshots), {})
    return (PlanarFootage if recipe.planar else DepthFootage)(frames, depths_m, env.fov_deg, recipe.camera_range)


def rectified_batch(footage: Footage, index: Tensor) -> Tensor:
    """(batch, 1, 3, height, width): imagined views, nearly warped back, and a few frames as they are."""
    unmoved, moved = index.tensor_split([len(index) * UNMOVED_PER_BATCH // BATCH])
    cameras, _ = footage.draw_cameras(len(moved))
    leftover = from_offsets(LEFTOVER_WARP_STD * torch.randn(len(moved), 8) * torch.rand(len(moved), 1))
    rectified = warp(relit(footage.seen_from(moved, cameras)), cameras.homography @ leftover)
    return torch.cat([relit(to_images(footage.frames[unmoved])), rectified])[:, None]


class Echo:
    """Imagining a view costs nearly as much as learning from it, so each is shown a few times, well apart."""

    def __init__(self, batch_of: Callable[[Tensor], Tensor], frame_count: int, showings: int) -> None:
        self._batch_of, self._frame_count, self._showings = batch_of, frame_count, showings
        self._waiting: list[Tensor] = []

    def __call__(self, count: int) -> tuple[Tensor, Tensor]:
        """The frames' places in the footage, and their views."""
        if not self._waiting:
            self._index = torch.randint(self._frame_count, (count * (ECHOED_BATCHES if self._showings > 1 else 1),))
            self._images = torch.cat([self._batch_of(part) for part in self._index.split(count)])
            self._waiting = [part for _ in range(self._showings) for part in torch.randperm(len(self._index)).split(count)]
        part = self._waiting.pop()
        return self._index[part], self._images[part]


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
            for ours, theirs in zip(self.head.parameters(), sibling.encoder.frame_head.parameters(), strict=False):
                if ours.shape == theirs.shape:
                    ours.data.copy_(theirs)

    def forward(self, stacks: Tensor) -> Tensor:
        state: Tensor = self.head(self.encoder.pooled(stacks.to(device_of(self))))
        return state

    @torch.no_grad()
    def chained(self, state_encoder: nn.Sequential) -> ImageEncoder:
        """The pixel encoder: this reader followed by `state_encoder`, their adjoining layers merged."""
        if self.encoder.config.frame_head:
            self.encoder.frame_head, self.encoder.head = self.head, state_encoder
            return self.encoder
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
    recipe: RecordedRecipe,
    progress: Progress,
    weights: Tensor | None = None,
) -> None:
    """`weights`, like `states`, is (frames, state size)."""
    device, views = device_of(reader), Echo(batch_of, len(states), recipe.showings)
    strong = None if recipe.vigmo == "off" else StrongAugmentation(recipe)
    parameters = [*reader.encoder.convolutions.parameters(), *reader.head.parameters()]
    contrast = Contrast(reader.head.get_parameter("0.weight").shape[1]).to(device)
    if recipe.vigmo == "curl":
        parameters += contrast.parameters()

    def misreading(index: Tensor, features: Tensor) -> Tensor:
        errors = F.smooth_l1_loss(reader.head(features).cpu(), states[index], beta=0.05, reduction="none")
        return (errors if weights is None else errors * weights[index]).mean()

    def loss() -> Tensor:
        index, images = views(BATCH // 2 if strong else BATCH)
        images = images.to(device)
        if not strong:
            return misreading(index, reader.encoder.pooled(images))
        # Both views of a frame must give its state, as both must lead to the same future in the paper.
        features = reader.encoder.pooled(torch.cat([images, strong(images)]))
        plain, changed = features.chunk(2)
        if recipe.vigmo == "curl":
            with torch.no_grad():
                keys = reader.encoder.pooled(batch_of(index).to(device))
            return misreading(index.repeat(2), features) + torch.as_tensor(contrast(plain, keys)).cpu()
        return misreading(index.repeat(2), features) + regulariser(changed, plain).cpu()

    minimise(loss, parameters, recipe.encoder_updates, 3e-3, progress)


@torch.no_grad()
def reading_errors(reader: StateReader, batch_of: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    """(state size,): the typical error of each number that `reader` gives."""
    errors = [reader(batch_of(index)) - states[index] for index in torch.randint(len(states), (16, BATCH))]
    return 1.5 * torch.cat(errors).abs().median(0).values  # a standard deviation that outliers leave alone


def fit_localiser(localiser: Localiser, footage: Footage, recipe: PreparingRecipe, progress: Progress) -> None:
    """Each pass learns from the errors that the pass before it really leaves."""
    work_area, device = footage.surface.work_area, device_of(localiser)
    strong = None if recipe.vigmo == "off" else StrongAugmentation(recipe)

    def loss() -> Tensor:
        with torch.no_grad():
            cameras, guess = footage.draw_cameras(BATCH)
            seen = footage.seen_from(torch.randint(len(footage.frames), (BATCH,)), cameras)
            small_images = relit(thumbnails(seen)).to(device)
            if strong:
                small_images[::2] = strong(small_images[::2, None])[:, 0]
        points = work_area[torch.randint(len(work_area), (24,))].to(device)
        truth, guess, errors = project(cameras.homography.to(device), points), guess.to(device), []
        for _ in range(PASSES):
            guess = localiser.improve(small_images, guess.detach())
            # The root gives small errors weight: the last pass has only those to learn from.
            errors.append(((project(guess, points) - truth).abs().mean((1, 2)) + 0.01).sqrt().mean())
        return torch.stack(errors).mean()

    minimise(loss, localiser.parameters(), recipe.localiser_updates, 2e-3, progress)
