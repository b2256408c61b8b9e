"""Continues the things that a frame's edge cuts off, from the frame of the footage that is most alike there.

The median that fills the rest has no arm in it, and a policy that has only seen whole arms fails on half of one.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from movie_ros.view.geometry import Picture, at_most, resized, size_of
from movie_ros.view.spatial.masks import grown, recoloured

STILL_PX = 256  # the longer side
THUMBNAIL_PX = 56
NEAR_EDGE_PX = 5.0  # of a thumbnail: a place counts 1/e as much for each such step from the edge
LEAST_WEIGHT = 0.05
WORTHWHILE_RATIO = 0.95  # of the median's misfit. Above it nothing crosses the edge, or nothing that the footage had.


def stills_of(pictures: Sequence[Picture]) -> Picture:
    """(count, height, width, 3)."""
    return np.array([resized(picture, at_most(size_of(pictures[0]), STILL_PX)) for picture in pictures])


class Continuation:
    def __init__(self, stills: Picture, median: Picture) -> None:
        size = size_of(stills[0])
        usual = resized(median, size)
        self._stills = stills
        self._thumbnail_size = at_most(size, THUMBNAIL_PX)
        thumbnails = [resized(one, self._thumbnail_size).reshape(-1, 3) for one in (*stills, usual)]
        self._thumbnails = np.stack(thumbnails, 1).astype(np.int16)  # (places, stills and the median, 3)
        self._parts = [_parts_of(still, usual) for still in stills]

    def complete(self, picture: Picture, unseen: Picture) -> None:
        """Draws into `picture` where `unseen` is 1. Only what reaches into sight is drawn, so no object is invented."""
        size = size_of(self._stills[0])
        small = cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST)
        hole = np.asarray(cv2.resize(unseen, size, interpolation=cv2.INTER_NEAREST), np.uint8)
        best = self._most_alike(resized(np.asarray(small, np.uint8), self._thumbnail_size), hole)
        if best is None:
            return
        parts = self._parts[best]
        cut = np.zeros(256, np.uint8)
        cut[parts[grown(hole > 0, 1) & (hole == 0)]] = 1
        cut[0] = 0
        if cut.any():
            mask = cv2.resize(cv2.LUT(parts, cut), size_of(picture), interpolation=cv2.INTER_NEAREST)
            cv2.copyTo(cv2.resize(self._stills[best], size_of(picture)), cv2.bitwise_and(mask, unseen), picture)

    def _most_alike(self, thumbnail: Picture, hole: Picture) -> int | None:
        seen = cv2.resize(255 * hole, self._thumbnail_size, interpolation=cv2.INTER_AREA) == 0
        distances_px = cv2.distanceTransform(seen.view(np.uint8), cv2.DIST_L2, 3)
        weights = (seen * np.exp(-distances_px / NEAR_EDGE_PX)).ravel()
        places = np.flatnonzero(weights > LEAST_WEIGHT)
        differences = np.abs(self._thumbnails[places] - thumbnail.reshape(-1, 1, 3)[places])
        misfits = np.tensordot(weights[places], differences.astype(np.float32), 1).sum(1)
        best = int(misfits[:-1].argmin())
        return best if misfits[best] < WORTHWHILE_RATIO * misfits[-1] else None


def _parts_of(still: Picture, median: Picture) -> Picture:
    """A number for each connected part that is unlike the median, and 0 elsewhere."""
    _, labels = cv2.connectedComponents(grown(recoloured(still, median), 1).view(np.uint8))
    return np.asarray(labels.clip(0, 255), np.uint8)
