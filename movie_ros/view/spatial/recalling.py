"""Remembers flat things, such as a goal's mark, that the arm hides from the moved camera but not from the training one.

What stands up is not remembered: the arm may be pushing it, and it would leave a trail.
"""

import cv2
import numpy as np

from movie_ros.view.geometry import Picture, resized, shrunk, size_of
from movie_ros.view.spatial.masks import grown, recoloured, resampled, without_specks
from movie_ros.view.spatial.pinhole import Mask
from movie_ros.view.spatial.reprojection import Plan
from movie_ros.view.spatial.workcell import Workcell

REMEMBERED_FRAMES = 100  # a few seconds. What has been hidden for longer may well have moved.
REARRANGED_FROM_SHARE = 0.5  # of the things that were in sight are gone at once, as between two jobs
FEWEST_THING_PIXELS = 20
FLAT_WITHIN_M = 0.015


class Recall:
    def __init__(self, cell: Workcell) -> None:
        self._backdrop_nearness = cell.nearness
        shape = cell.nearness.shape
        self._last_seen = np.zeros((*shape, 3), np.uint8)
        self._frames_left = np.zeros(shape, np.int16)  # above 0 only where there was a thing

    def forget(self) -> None:
        self._frames_left[:] = 0

    def complete(self, picture: Picture, plan: Plan, backdrop: Picture) -> None:
        """Draws the hidden things into `picture`. `backdrop` is of the plan's size."""
        small = shrunk(picture, size_of(backdrop))
        standing = plan.nearness * (1 - FLAT_WITHIN_M * self._backdrop_nearness) > self._backdrop_nearness
        in_sight = ~(plan.hidden | plan.out_of_sight | grown(standing, 1))
        things = without_specks(recoloured(small, backdrop) & in_sight)
        self._forget_if_rearranged(things, in_sight)
        self._frames_left -= self._frames_left > 0
        self._frames_left[in_sight] = 0
        self._frames_left[things] = REMEMBERED_FRAMES
        cv2.copyTo(small, things.view(np.uint8), self._last_seen)

        recalled = plan.hidden & (self._frames_left > 0)
        if recalled.any():
            mask = resampled(recalled.view(np.uint8), size_of(picture))
            cv2.copyTo(resized(self._last_seen, size_of(picture)), mask, picture)

    def _forget_if_rearranged(self, things: Mask, in_sight: Mask) -> None:
        expected = (self._frames_left == REMEMBERED_FRAMES) & in_sight
        gone = expected & ~grown(things, 1)
        if gone.sum() > max(REARRANGED_FROM_SHARE * expected.sum(), FEWEST_THING_PIXELS):
            self.forget()
