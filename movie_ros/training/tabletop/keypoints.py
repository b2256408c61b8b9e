"""Trains an encoder whose first keypoints follow the things. The others show the robot, for `live` to check."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.layers import device_of
from movie_ros.training.optimise import Progress, has_bfloat16, minimise
from movie_ros.training.perception import BATCH, StateReader, missed_marks
from movie_ros.training.recipe import RecordedRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.tabletop.leaning import leaning
from movie_ros.training.tabletop.litter import littered
from movie_ros.training.views import ViewCache, Views, augmented
from movie_ros.training.world import MIN_SPREAD

PLACE_WEIGHT = 5.0
MARK_WEIGHT = 0.3  # this alone teaches which patch is the thing
PRECISE_WITHIN = 0.01  # of half the picture


@dataclass(frozen=True)
class Marked:
    """Frames whose marks are the things."""

    footage: Footage
    colours: Tensor  # (things, 3), in [0, 1]
    states: Tensor  # the robot's
    tool_rows: Tensor  # as `leaning` takes them


def fit_keypoints(reader: StateReader, marked: Marked, recipe: RecordedRecipe, progress: Progress) -> None:
    device = device_of(reader)
    encoder = reader.encoder
    states = (marked.states - marked.states.mean(0)) / marked.states.std(0).clamp(min=MIN_SPREAD)

    def views_of(index: Tensor) -> Views:
        return littered(leaning(augmented(marked.footage, recipe, index), marked.tool_rows), marked.colours)

    draw = ViewCache(views_of, len(states), recipe.showings)

    def loss() -> Tensor:
        index, images, marks, _ = draw(BATCH)
        marks = marks.to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=recipe.bfloat16 and has_bfloat16(device)):
            maps = encoder.maps(images.to(device)).float()
        features = encoder.pooled(maps)
        found = features[:, : marks[0].numel()].view_as(marks)
        in_view = (marks.abs() < 1).all(-1, keepdim=True)
        misplaced = (in_view * F.smooth_l1_loss(found, marks, beta=PRECISE_WITHIN, reduction="none")).mean()
        misread = F.smooth_l1_loss(reader.head(features), states[index].to(device), beta=0.05)
        return PLACE_WEIGHT * misplaced + MARK_WEIGHT * missed_marks(maps, marks) + misread

    parameters = [*encoder.convolutions.parameters(), *reader.head.parameters()]
    minimise(loss, parameters, recipe.encoder_updates, recipe.encoder_rate, progress)
