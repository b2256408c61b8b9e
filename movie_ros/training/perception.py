"""Trains the pixel encoder and the localiser on footage from the training camera."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.model.config import ModelConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.folder import Model
from movie_ros.model.homography import project
from movie_ros.model.layers import device_of, mlp
from movie_ros.model.localiser import PASSES, Localiser
from movie_ros.training.augment import tinted
from movie_ros.training.optimise import Progress, has_bfloat16, minimise
from movie_ros.training.recipe import READER_WIDTH, PreparingRecipe, RecordedRecipe
from movie_ros.training.reprojection import Footage, relit
from movie_ros.training.views import ViewCache, ViewsOf, glimpses
from movie_ros.training.vigmo import Contrast, StrongAugmentation, regulariser

BATCH = 32
MARK_WEIGHT = 0.1
REGULARISER_WEIGHT = 1 / 20  # ViGMO's, against the consistency loss that the state loss stands in for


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
        """(batch, 1, 3, height, width) in [0, 1] to (batch, state size)."""
        state: Tensor = self.head(self.encoder.pooled(self.encoder.maps(stacks.to(device_of(self)))))
        return state

    @torch.no_grad()
    def chained(self, state_encoder: nn.Sequential) -> ImageEncoder:
        """The pixel encoder: this reader followed by `state_encoder`, their adjoining layers merged."""
        if self.encoder.config.frame_head:
            self.encoder.frame_head = self.head
            self.encoder.head = state_encoder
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
    views_of: ViewsOf,
    states: Tensor,
    recipe: RecordedRecipe,
    progress: Progress,
    weights: Tensor | None = None,
) -> None:
    """`weights`, like `states`, is (frames, state size)."""
    device = device_of(reader)
    encoder = reader.encoder
    draw = ViewCache(views_of, len(states), recipe.showings)
    strong = None if recipe.vigmo == "off" else StrongAugmentation(recipe)
    contrast = Contrast(reader.head.get_parameter("0.weight").shape[1]).to(device)

    def maps_of(images: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=recipe.bfloat16 and has_bfloat16(device)):
            return encoder.maps(images.to(device)).float()

    def loss() -> Tensor:
        index, images, marks, foregrounds = draw(BATCH // 2 if strong else BATCH)
        images = tinted(images, recipe.tint_std)
        if strong:  # both views must give the frame's state, as in the paper both must lead to the same future
            images = torch.cat([images, strong(images, foregrounds)])
            index = index.repeat(2)
            marks = marks.repeat(2, 1, 1)
        maps = maps_of(images)
        features = encoder.pooled(maps)
        readings = reader.head(features).cpu()
        errors = F.smooth_l1_loss(readings, states[index], beta=0.05, reduction="none")
        total = (errors if weights is None else errors * weights[index]).mean()
        if marks.numel():
            total = total + MARK_WEIGHT * missed_marks(maps, marks.to(device)).cpu()
        if recipe.vigmo == "curl":
            plain, _ = features.chunk(2)
            with torch.no_grad():
                keys = encoder.pooled(maps_of(views_of(index[: len(plain)]).images))
            return total + REGULARISER_WEIGHT * contrast.forward(plain, keys).cpu()
        # Not of the keypoints: those that no mark pins would agree by all falling on one spot.
        weak, changed = readings.chunk(2)
        return total + REGULARISER_WEIGHT * regulariser(changed, weak) if strong else total

    parameters = [*encoder.convolutions.parameters(), *reader.head.parameters(), *contrast.parameters()]
    minimise(loss, parameters, recipe.encoder_updates, recipe.encoder_rate, progress)


def missed_marks(maps: Tensor, marks: Tensor) -> Tensor:
    """Cross-entropy that pins the first keypoints to the marks. From the state alone, a small thing is seldom found."""
    _, _, height, width = maps.shape
    log_chances = maps[:, : marks.shape[1]].flatten(2).log_softmax(-1).view(-1, 1, height, width)
    return -F.grid_sample(log_chances, marks.reshape(-1, 1, 1, 2), align_corners=False).mean()


@torch.no_grad()
def reading_errors(reader: StateReader, views_of: ViewsOf, states: Tensor) -> Tensor:
    """(state size,): the typical error of each number that `reader` gives."""
    errors = [reader(views_of(index).images) - states[index] for index in torch.randint(len(states), (16, BATCH))]
    return 1.5 * torch.cat(errors).abs().median(0).values  # a standard deviation that outliers leave alone


def fit_localiser(localiser: Localiser, footage: Footage, recipe: PreparingRecipe, progress: Progress) -> None:
    """Each pass learns from the errors that the pass before it really leaves."""
    work_area = footage.surface.work_area
    device = device_of(localiser)
    draw = ViewCache(partial(glimpses, footage), len(footage.frames), recipe.localiser_showings)
    strong = None if recipe.vigmo == "off" else StrongAugmentation(recipe)

    def loss() -> Tensor:
        with torch.no_grad():
            seen, homographies, guess = draw(BATCH)
            small_images = tinted(relit(seen), recipe.tint_std).to(device)
            if strong:
                small_images[::2] = strong(small_images[::2, None])[:, 0]
        points = work_area[torch.randint(len(work_area), (24,))].to(device)
        truth = project(homographies.to(device), points)
        guess = guess.to(device)
        errors = []
        for _ in range(PASSES):
            guess = localiser.improve(small_images, guess.detach())
            # The root gives small errors weight: the last pass has only those to learn from.
            errors.append(((project(guess, points) - truth).abs().mean((1, 2)) + 0.01).sqrt().mean())
        return torch.stack(errors).mean()

    minimise(loss, localiser.parameters(), recipe.localiser_updates, 2e-3, progress)
