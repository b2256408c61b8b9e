"""Finds where on the table a thing's pixel is, from nothing but where the tool goes in episodes that succeed."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Matrix

Points = NDArray[np.float32]  # (count, 2)
PHASES = 20
ROUNDS = 8
HOMOGRAPHY_FROM = 20  # episodes; fewer tell only an affine map


def table_homography(pixels: Points, paths: Sequence[Points]) -> Matrix:
    """From a thing's pixel to the tool's x and y, given where each episode has it at first, and the tool's path.

    The tool must come to the thing at some time, which is first taken to be the same part of each episode.
    """

    def unexplained(visits: Points) -> float:
        return float(
            np.square(_mapped(_affine(pixels, visits), pixels) - visits).mean() / (visits.var(0).mean() + 1e-6)
        )

    phases = np.linspace(0, 1, PHASES + 1)[1:]
    at_phases = (np.array([path[round(phase * (len(path) - 1))] for path in paths]) for phase in phases)
    return refined_homography(_affine(pixels, min(at_phases, key=unexplained)), pixels, paths)


def refined_homography(homography: Matrix, pixels: Points, paths: Sequence[Points]) -> Matrix:
    """Fitted to where each path comes nearest. A path may have a third column: its height over the table."""
    for _ in range(ROUNDS):
        places = np.pad(_mapped(homography, pixels), ((0, 0), (0, paths[0].shape[1] - 2)))
        visits = np.array(
            [path[np.square(path - at).sum(1).argmin(), :2] for path, at in zip(paths, places, strict=True)]
        )
        # By the median, since an episode may have lost its thing to a lookalike.
        found = cv2.findHomography(pixels, visits, cv2.LMEDS)[0] if len(pixels) >= HOMOGRAPHY_FROM else None
        homography = _affine(pixels, visits) if found is None else np.asarray(found, np.float64)
    return homography


def _affine(pixels: Points, places: Points) -> Matrix:
    rows = np.linalg.lstsq(np.column_stack([pixels, np.ones(len(pixels))]), places, rcond=None)[0]
    return np.vstack([rows.T, [0, 0, 1]])


def _mapped(homography: Matrix, pixels: Points) -> Points:
    return np.asarray(cv2.perspectiveTransform(pixels[None], homography)[0], np.float32)
