"""Draws things that lie about, since a few minutes of episodes show too few of them."""

import torch
from torch import Tensor

from movie_ros.model.layers import pixel_centres
from movie_ros.training.views import Views

PIECES = 4
# In halves of the picture.
HALF_SIDES = 0.025, 0.075
CLEAR_OF_MARKS = 0.2
LOOKALIKE_STD = 0.25  # half of the pieces have about a thing's colour
OTHER_COLOUR_FROM = 0.13  # in shares of red, green and blue


def _shares(colours: Tensor) -> Tensor:
    return colours / colours.sum(-1, keepdim=True)


def littered(views: Views, thing_colours: Tensor) -> Views:
    """`thing_colours` are (things, 3), in [0, 1]. No piece has a thing's own colour, or covers a thing."""
    images = views.images.clone()
    count, _, _, height, width = images.shape
    pixels = pixel_centres(height, width).view(height, width, 2)
    brightest = thing_colours / thing_colours.amax(1, keepdim=True)
    for piece in range(PIECES):
        lookalikes = 0.8 * brightest[torch.randint(len(brightest), (count,))] + LOOKALIKE_STD * torch.randn(count, 3)
        colours = (lookalikes if piece % 2 else torch.rand(count, 3)).clamp(0.05, 1) * (
            0.4 + 0.6 * torch.rand(count, 1)
        )
        centres = 2 * torch.rand(count, 2) - 1
        half_sides = torch.empty(count, 1, 1, 2).uniform_(*HALF_SIDES)
        clear = (views.marks - centres[:, None]).norm(dim=-1).amin(1) > CLEAR_OF_MARKS
        distinct = torch.cdist(_shares(colours), _shares(thing_colours)).amin(1) > OTHER_COLOUR_FROM
        # Its edge fades over one pixel, as a camera's does.
        cover = ((half_sides - (pixels - centres[:, None, None]).abs()).amin(-1) * height / 2 + 0.5).clamp(0, 1)
        images.lerp_(colours.view(count, 1, 3, 1, 1), (cover * (clear & distinct)[:, None, None])[:, None, None])
    return views._replace(images=images)
