"""Keeps an object whole while the arm hides part of it from the moved camera.

Each object is remembered as it last stood clear. While it is partly hidden, that shape is slid over the surface to
fit what still shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.landmarks import spread
from movie_ros.view.spatial.masks import grown
from movie_ros.view.spatial.pinhole import Camera, Mask, read_at

SAME_COLOUR = 0.08  # between chromaticities
REMEMBERED_FRAMES = 100  # without a glimpse: a few seconds
MATCHED_POINTS = 200
_STEPS_M = np.linspace(-0.02, 0.02, 9, dtype=np.float32)  # as far as an arm pushes in a frame
_SLIDES_M = np.array([(x, y, 0) for x in _STEPS_M for y in _STEPS_M], np.float32).T
SLIDE_COST_PER_M = 2.0  # as a share of the points, so that a hidden object stays where it was
ON_BACKDROP_COST = 3.0  # of a point that falls where no object is, beside 1 for one that falls on the object
GONE_FROM_SHARE = 0.25  # of its points fall on the backdrop


@dataclass(frozen=True)
class Thing:
    """An upright object, as far as one frame shows it."""

    chromaticity: Floats
    shown: Mask  # in the frame
    points_m: Floats


@dataclass
class _Remembered:
    chromaticity: Floats
    points_m: Floats
    point_rgb: Picture
    frames_left: int = REMEMBERED_FRAMES


class Permanence:
    def __init__(self) -> None:
        self._remembered: list[_Remembered] = []

    def forget(self) -> None:
        self._remembered = []

    def hidden_parts(
        self, things: Sequence[Thing], picture: Picture, behind_arm: Mask, camera: Camera
    ) -> tuple[Floats, Picture]:
        """The points and the colours of what is now behind the arm or outside the picture."""
        blind = behind_arm.copy()
        blind[[0, -1]] = blind[:, [0, -1]] = True
        near_blind = grown(blind, 2)
        clear = [thing for thing in things if not (thing.shown & near_blind).any()]
        partial = [thing for thing in things if (thing.shown & near_blind).any()]
        followed = [one for one in self._remembered if self._follow(one, partial, behind_arm, camera)]

        points_m = [np.zeros((3, 0), np.float32)]
        colours = [np.zeros((0, 3), np.uint8)]
        for one in followed:
            unseen = read_at((~near_blind).view(np.uint8), camera.project(one.points_m)[0]) == 0
            points_m.append(one.points_m[:, unseen])
            colours.append(one.point_rgb[unseen])
        self._remembered = followed + [_remembered(thing, picture, camera) for thing in clear]
        return np.hstack(points_m), np.vstack(colours)

    def _follow(self, one: _Remembered, partial: Sequence[Thing], behind_arm: Mask, camera: Camera) -> bool:
        """Slides it to where it fits best. False if it is gone, or stands clear again."""
        evidence = np.where(behind_arm, 0, -ON_BACKDROP_COST).astype(np.float32)
        for thing in partial:
            evidence[grown(thing.shown, 1)] = 0
            evidence[thing.shown] = np.abs(thing.chromaticity - one.chromaticity).max() < SAME_COLOUR
        points_m = one.points_m[:, spread(one.points_m.shape[1], MATCHED_POINTS)]
        pixels, _ = camera.project((points_m[:, None] + _SLIDES_M[..., None]).reshape(3, -1))
        found = read_at(evidence, pixels).reshape(-1, points_m.shape[1])
        best = (found.mean(1) - SLIDE_COST_PER_M * np.linalg.norm(_SLIDES_M, axis=0)).argmax()
        one.points_m = one.points_m + _SLIDES_M[:, best, None]
        one.frames_left = REMEMBERED_FRAMES if (found[best] > 0).any() else one.frames_left - 1
        return bool(one.frames_left and (found[best] < 0).mean() < GONE_FROM_SHARE)


def _remembered(thing: Thing, picture: Picture, camera: Camera) -> _Remembered:
    pixels, _ = camera.project(thing.points_m)
    well_inside = read_at((~grown(~thing.shown, 1)).view(np.uint8), pixels) > 0
    usual_rgb = np.median(picture[thing.shown], axis=0).astype(np.uint8)
    return _Remembered(
        thing.chromaticity, thing.points_m, np.where(well_inside[:, None], read_at(picture, pixels), usual_rgb)
    )
