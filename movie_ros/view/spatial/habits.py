"""What footage of the robot at work shows of its things: their colours, and where and in what shape they appear."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.masks import grown, with_holes_filled
from movie_ros.view.spatial.palette import Palette
from movie_ros.view.spatial.pinhole import Mask

THING_FROM_ODDS = 0.9
SMALLEST_PX = 8
MOST_THINGS = 6
# How far a thing may be from one in the footage and still be like it.
COLOUR_STD = 0.06  # of the chromaticity
PLACE_STD_PX = 6.0
SHAPE_STD_PX = 0.25
SHAPE_STD_SHARE = 0.08  # of its size
LIFT_COST = 6.0  # in log likelihood, for a thing of a kind that rests on the surface
KIND_WITHIN_RATIO = 1.5  # of sizes, so that a fragment is not taken for the whole
FEWEST_SIGHTINGS = 8
FLOATS_FROM_SPREAD = 0.07  # of the logarithm of its size, if it were on the surface
COLOUR, OUTLINE, RESTS = slice(0, 3), slice(3, 8), 8


@dataclass(frozen=True, eq=False)
class Habits:
    palette: Palette  # which colours are those of things
    sightings: Floats  # (count, 9): a chromaticity, what `_outlines` gives, and 1 if its kind rests on the surface

    def strangeness(self, chromaticity: Floats, pixels: Floats, lifted: Mask) -> Floats:
        """Minus the log likelihood of each of (2, ways, points) in which a thing might appear from home."""
        ours = _outlines(pixels)[:, None]
        theirs = self.sightings[:, OUTLINE]
        shape_std_px = SHAPE_STD_PX + SHAPE_STD_SHARE * theirs[:, 2:4].mean(1)
        squares = (
            np.square((self.sightings[:, COLOUR] - chromaticity) / COLOUR_STD).sum(1)
            + np.square((ours[..., :2] - theirs[:, :2]) / PLACE_STD_PX).sum(2)
            + np.square(ours[..., 2:] - theirs[:, 2:]).sum(2) / shape_std_px**2
        )
        costs = squares / 2 + LIFT_COST * np.outer(lifted, self.sightings[:, RESTS])
        return np.asarray(-np.logaddexp.reduce(-costs, axis=1))


def habits_of(pictures: Picture, free: Mask, moved: Mask, surface_nearness: Floats) -> Habits | None:
    """From the footage, and where each frame is free of the arm and may have things. None if it shows no things."""
    if not (moved.any() and (free & ~moved).any()):
        return None
    palette = Palette.of(pictures[moved], pictures[free & ~moved])
    rows = []
    sizes = []  # if it stands on the surface, up to a factor. NaN if the arm may hide some of it.
    for picture, clear in zip(pictures, free, strict=True):
        for thing in parts_of(things_in(picture, palette), clear):
            pixels = np.array(thing.nonzero()[::-1], np.float32)
            rows.append([*chromaticity_of(picture[thing]), *_outlines(pixels[:, None])[0]])
            whole = clear[grown(thing, 1)].all()
            sizes.append(np.sqrt(thing.sum()) / surface_nearness[thing].max() if whole else np.nan)
    if not rows:
        return None
    looks = np.array(rows, np.float32)
    rests = [_rests(np.array(sizes)[_of_one_kind(looks, one)]) for one in looks]
    return Habits(palette, np.column_stack([looks, np.array(rests, np.float32)]))


def _of_one_kind(looks: Floats, look: Floats) -> Mask:
    like_colour = np.abs(looks[:, COLOUR] - look[COLOUR]).max(1) < COLOUR_STD
    size_ratios = looks[:, OUTLINE][:, 2:4].sum(1) / look[OUTLINE][2:4].sum()
    return np.asarray(like_colour & (np.abs(np.log(size_ratios)) < np.log(KIND_WITHIN_RATIO)))


def _rests(sizes: Floats) -> bool:
    """A thing that hangs at various heights would have to change its size to stand on the surface."""
    logarithms = np.log(sizes[np.isfinite(sizes)])
    return len(logarithms) < FEWEST_SIGHTINGS or np.ptp(np.quantile(logarithms, [0.16, 0.84])) / 2 < FLOATS_FROM_SPREAD


def things_in(picture: Picture, palette: Palette) -> Mask:
    return np.asarray(palette.chances(picture) > THING_FROM_ODDS)


def parts_of(things: Mask, free: Mask) -> list[Mask]:
    """The connected ones that are `free` of the arm, from the largest."""
    solid = with_holes_filled(~grown(~grown(things & free, 1), 1)) & free
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == number + 1 for number in np.argsort(-areas)[:MOST_THINGS] if areas[number] >= SMALLEST_PX]


def chromaticity_of(colours: Floats | Picture) -> Floats:
    """Of (count, 3) pixels together."""
    total = colours.sum(0, dtype=np.float64) + 1
    return np.asarray(total / total.sum())


def _outlines(pixels: Floats) -> Floats:
    """(ways, 5) of (2, ways, points): the middle, and the three numbers of the covariance's square root."""
    middles = pixels.mean(2)
    x, y = pixels - middles[..., None]
    xx, yy, xy = (x * x).mean(1), (y * y).mean(1), (x * y).mean(1)
    root = np.sqrt(np.maximum(xx * yy - xy * xy, 1e-6))
    scale = np.sqrt(xx + yy + 2 * root)
    return np.array([*middles, (xx + root) / scale, (yy + root) / scale, xy / scale]).T
