"""Finds a tabletop model's warp from the table's own grain and edges, to a fraction of a pixel.

A warp is a (3, 3) homography from the training view to the frames. It can put back only one plane. The one that
counts is half-way up the thing that the robot moves, and is a slide away from the table's.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.bare_table import BareTable
from movie_ros.model.homography import UNSEEN_GREY, from_offsets, normalised, warp
from movie_ros.model.layers import pixel_centres
from movie_ros.model.tabletop import Tabletop

# Each Gauss-Newton step compares means over squares of this side. The wide ones reach as far as the localiser errs.
SIDES_PX = 9, 9, 5, 5, 5, 5, 5, 3, 3, 3, 2, 2
FOREIGN_FROM = 0.08  # a difference of colour, as a share of the picture's mean brightness
OUTLIER_FROM = 0.05  # likewise
GRAIN_FROM = 0.02  # likewise
# Shares of the bare table that show grain. A plain table's edges come to under 0.1, and leave a warp loose.
GRAINY_FROM = 0.25
FOUND_FROM = 0.12
MATCHING_FROM = 0.5  # of the grain that is in view
DAMPING = 1e-4  # holds still what a plain table says nothing about
MAX_LEAN = 3.0  # of a camera 18° above the table
MIDDLE_PER_SIDE = 1 / 3  # the height of a thing's middle, if it is about as tall as it is wide


def _grown(images: Tensor, side_px: int) -> Tensor:
    along = F.max_pool2d(images, (1, side_px), 1, (0, side_px // 2))
    return F.max_pool2d(along, (side_px, 1), 1, (side_px // 2, 0))


def has_grain(table: BareTable) -> bool:
    grain = table.usually_bare * _grain(table.colours.mean(0, keepdim=True)).square()
    return bool(grain.sum() > GRAINY_FROM * table.usually_bare.sum())


class TableFit:
    def __init__(self, table: BareTable, world: Tabletop) -> None:
        self._table = table
        largest = int(table.thing_sides.argmax())
        self._thing_side = table.thing_sides[largest]
        self._to_table = world.homographies[largest].detach().to(table.colours.device)
        self._to_picture = torch.linalg.pinv(self._to_table)
        self._brightness = table.colours.mean(0, keepdim=True)
        self._grain = _grain(self._brightness)
        self._slopes = _slopes(self._brightness[0])
        self._colour_ranges = {
            side_px: (-_grown(-table.colours, 2 * side_px + 1), _grown(table.colours, 2 * side_px + 1))
            for side_px in SIDES_PX
        }

    @torch.no_grad()
    def fitted(self, images: Tensor, guess: Tensor) -> Tensor | None:
        """The right warp for (batch, 3, height, width) images. `None` if `guess` is far off."""
        on_table = self._laid_on_table(images, guess @ self._slide(guess, -1))
        if not self._grain_matches(images, on_table):
            return None
        return normalised(on_table @ self._slide(on_table, 1))

    def _grain_matches(self, images: Tensor, view: Tensor) -> bool:
        differences, counted = self._differences(warp(images, view[None]), SIDES_PX[-1])
        matching = (counted * self._grain * _grain(self._brightness + differences)).sum()
        in_view = (counted * self._grain.square()).sum()
        return bool(matching > max(MATCHING_FROM * in_view, FOUND_FROM * self._table.usually_bare.sum()))

    def _slide(self, view: Tensor, direction: int) -> Tensor:
        """In the training view: from the table's warp up to the thing's, or back down."""
        height, width = self._table.colours.shape[1:]
        square_pixels = torch.diag(view.new_tensor([width / height, 1, 1]))
        home_lean, scale = _lean(square_pixels @ self._to_picture)
        lean, _ = _lean(square_pixels @ view @ self._to_picture)
        slide = torch.eye(3, device=view.device)
        slide[:2, 2] = direction * MIDDLE_PER_SIDE * self._thing_side / scale * (lean - home_lean)
        return normalised(self._to_picture @ slide @ self._to_table)

    def _laid_on_table(self, images: Tensor, guess: Tensor) -> Tensor:
        for side_px in SIDES_PX:
            differences, counted = self._differences(warp(images, guess[None]), side_px)
            layers = counted * torch.cat([differences, self._slopes])
            pooled = F.avg_pool2d(layers, side_px, (side_px + 1) // 2).flatten(1)
            residuals = pooled[0]
            slopes = pooled[1:]
            weighted = slopes / (1 + (residuals / OUTLIER_FROM).square()) / len(residuals)
            curvature = weighted @ slopes.T + DAMPING * torch.eye(8, device=images.device)
            guess = normalised(guess @ from_offsets(torch.linalg.solve_ex(curvature, -weighted @ residuals).result))
        return guess

    def _differences(self, warped: Tensor, side_px: int) -> tuple[Tensor, Tensor]:
        """In brightness, and where they count, each (1, height, width). What stands on the table is left out."""
        table = self._table
        unseen = ((warped - UNSEEN_GREY).abs().amax(1, keepdim=True) < 1e-4).float()
        counted = table.usually_bare * (1 - _grown(unseen, 3))
        ratios = torch.where(counted > 0, warped / table.colours, torch.nan)[..., ::2, ::2]
        light = ratios.flatten(2).nanmedian(2).values.nan_to_num(1.0).clamp(min=0.01)
        evened = warped / light[..., None, None]
        darkest, brightest = self._colour_ranges[side_px]
        foreign = (torch.maximum(evened - brightest, darkest - evened).amax(1, keepdim=True) > FOREIGN_FROM).float()
        counted = counted * (1 - _grown(foreign, 3))
        differences = (counted * (evened - table.colours).mean(1, keepdim=True)).sum(0)
        return differences / counted.sum(0).clamp(min=1), counted.amax(0)


def _grain(brightness: Tensor) -> Tensor:
    """From -1 to 1. A strong edge counts for no more than faint grain does."""
    return ((brightness - F.avg_pool2d(brightness, 5, 1, 2, count_include_pad=False)) / GRAIN_FROM).clamp(-1, 1)


def _lean(to_picture: Tensor) -> tuple[Tensor, Tensor]:
    """How far along the table the top of a post of unit height appears, and the picture's scale, at the table's origin.

    It leans away from the camera, in the direction that is foreshortened, by the cotangent of the camera's elevation.
    """
    to_picture = to_picture / to_picture[2, 2]
    away = to_picture[2, :2]
    jacobian = to_picture[:2, :2] - torch.outer(to_picture[:2, 2], away)
    _, (most, least), (_, shortest) = torch.linalg.svd(jacobian.nan_to_num())
    cotangent = (most.square() - least.square()).sqrt() / least
    return (shortest @ away).sign() * shortest * cotangent.nan_to_num().clamp(max=MAX_LEAN), most


def _slopes(brightness: Tensor) -> Tensor:
    """(8, height, width): how a picture changes with each of a homography's offsets."""
    height, width = brightness.shape
    x, y = pixel_centres(height, width).to(brightness.device).T.reshape(2, height, width)
    down, across = torch.gradient(brightness, spacing=[2 / height, 2 / width])
    outward = across * x + down * y
    return torch.stack([across * x, across * y, across, down * x, down * y, down, -outward * x, -outward * y])
