"""Trains an encoder whose first keypoints follow the things. The others show the robot, for `live` to check."""

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.homography import warp
from movie_ros.model.layers import device_of
from movie_ros.training.optimise import Progress, has_bfloat16, minimise
from movie_ros.training.perception import BATCH, MARK_WEIGHT, StateReader, missed_marks
from movie_ros.training.recipe import RecordedRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.views import ViewCache, Views, augmented

PLACE_WEIGHT = 5.0
MAX_LEAN = 1.0  # sideways, for each step upwards: about what 45° round the table gives
PRECISE_WITHIN = 0.01  # of half the picture


def fit_keypoints(
    reader: StateReader, footage: Footage, states: Tensor, tool_rows: Tensor, recipe: RecordedRecipe, progress: Progress
) -> None:
    """The footage's marks are the things. `states` are the robot's, standardised. See `_leaning` for `tool_rows`."""
    device = device_of(reader)
    encoder = reader.encoder
    draw = ViewCache(lambda index: _leaning(augmented(footage, recipe, index), tool_rows), len(states), recipe.showings)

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


def _leaning(views: Views, tool_rows: Tensor) -> Views:
    """One warp puts the table back, and leaves all that stands on it leaning. With no depth, a shear imitates that.

    It leaves in place each frame's row of `tool_rows`, where the table is under the tool, so the robot's state holds.
    """
    count = len(views.places)
    lean = MAX_LEAN * (2 * torch.rand(count) - 1) * (1.5 * torch.rand(count) - 0.3).clamp(0, 1)
    rows = tool_rows[views.places]
    shears = torch.eye(3).repeat(count, 1, 1)
    shears[:, 0, 1] = lean
    shears[:, 0, 2] = -lean * rows
    marks = views.marks.clone()
    marks[..., 0] -= lean[:, None] * (marks[..., 1] - rows[:, None])
    return views._replace(images=warp(views.images[:, 0], shears)[:, None], marks=marks)
