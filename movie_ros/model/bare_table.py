"""The training view with nothing on the table, against which a warp can be judged to a fraction of a pixel."""

import torch
from torch import Tensor, nn

from movie_ros.model.config import ModelConfig

COVERED_FROM = 0.15  # a difference of colour, as a share of the picture's mean brightness
BARE_SHARE = 0.8  # of the frames


class BareTable(nn.Module):
    colours: Tensor  # (3, height, width), each about 1 in the mean
    usually_bare: Tensor  # (1, height, width), 0 or 1
    thing_sides: Tensor  # of a square as large as each thing looks, in half picture heights; 0 if it stays put

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size_px = config.observation.height_px, config.observation.width_px
        self.register_buffer("colours", torch.ones(3, *size_px))
        self.register_buffer("usually_bare", torch.zeros(1, *size_px))
        self.register_buffer("thing_sides", torch.zeros(config.backbone.things))

    def fit(self, images: Tensor) -> None:
        """To (count, 3, height, width) images of the training view, in any light."""
        evened = images / images.mean((2, 3), keepdim=True).clamp(min=0.01)
        self.colours = evened.median(0).values.clamp(min=0.01)
        differences = (evened - self.colours).abs().amax(1, keepdim=True)
        self.usually_bare = ((differences < COVERED_FROM).float().mean(0) > BARE_SHARE).float()
