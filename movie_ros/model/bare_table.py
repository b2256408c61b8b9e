"""The training view with nothing on the table, against which a warp can be judged to a fraction of a pixel."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.core.specs import ObservationSpec
from movie_ros.model.homography import UNSEEN_GREY

# Differences of colour, as shares of the picture's mean brightness.
COVERED_FROM = 0.15
FOREIGN_FROM = 0.08
ROBUST_FROM = 0.5
BARE_SHARE = 0.8  # of the frames
NEIGHBOURHOOD_PX = 5  # within which the localiser has left the view


def _grown(images: Tensor, side_px: int) -> Tensor:
    return F.max_pool2d(images, side_px, 1, side_px // 2)


class BareTable(nn.Module):
    colours: Tensor  # (3, height, width), each about 1 in the mean
    usually_bare: Tensor  # (1, height, width), 0 or 1

    def __init__(self, observation: ObservationSpec) -> None:
        super().__init__()
        size_px = observation.height_px, observation.width_px
        self.register_buffer("colours", torch.ones(3, *size_px))
        self.register_buffer("usually_bare", torch.zeros(1, *size_px))

    def fit(self, images: Tensor) -> None:
        """To (count, 3, height, width) images of the training view, in any light."""
        evened = images / images.mean((2, 3), keepdim=True).clamp(min=0.01)
        self.colours = evened.median(0).values.clamp(min=0.01)
        differences = (evened - self.colours).abs().amax(1, keepdim=True)
        self.usually_bare = ((differences < COVERED_FROM).float().mean(0) > BARE_SHARE).float()

    def misfit(self, warped: Tensor) -> Tensor:
        """A scalar for (batch, 3, height, width) images. What stands on the table leans, and so is left out."""
        with torch.no_grad():
            unseen = ((warped - UNSEEN_GREY).abs().amax(1, keepdim=True) < 1e-4).float()
            counted = self.usually_bare * (1 - _grown(unseen, 3))
            ratios = torch.where(counted > 0, warped / self.colours, torch.nan)
            light = ratios.flatten(2).nanmedian(2).values.nan_to_num(1.0).clamp(min=0.01)[..., None, None]
            brighter = warped / light - _grown(self.colours, NEIGHBOURHOOD_PX)
            darker = -_grown(-self.colours, NEIGHBOURHOOD_PX) - warped / light
            foreign = (torch.maximum(brighter, darker).amax(1, keepdim=True) > FOREIGN_FROM).float()
            counted = counted * (1 - _grown(foreign, 3))
        differences = (warped / light - self.colours).abs().mean(1, keepdim=True)
        return (counted * differences / (differences + ROBUST_FROM)).sum() / counted.sum().clamp(min=1)
