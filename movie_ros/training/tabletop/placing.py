"""Finds where on the table a thing's pixel is, from nothing but where the tool goes in episodes that succeed."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]  # (count, 2)
PHASES = 20
ROUNDS = 8
HOMOGRAPHY_FROM = 20  # episodes; fewer tell only an affine map


def table_homography(starts: Points, paths: Sequence[Points]) -> NDArray[np.float64]:
    """From a thing's pixel to the tool's x and y, given where each episode has it at first, and the tool's path.

    The tool must come to the thing at some time. That is first taken to be the same part of each episode, and then
    to be when it comes nearest.
    """
    pixels = np.column_stack([starts, np.ones(len(starts))])

    def affine(visits: Points) -> tuple[float, NDArray[np.float64]]:
        rows = np.linalg.lstsq(pixels, visits, rcond=None)[0]
        unexplained = np.square(pixels @ rows - visits).mean() / (visits.var(0).mean() + 1e-6)
        return float(unexplained), np.vstack([rows.T, [0, 0, 1]])

    phases = np.linspace(0, 1, PHASES + 1)[1:]
    at_phases = (np.array([path[round(phase * (len(path) - 1))] for path in paths]) for phase in phases)
    _, homography = min(map(affine, at_phases), key=lambda fit: fit[0])
    for _ in range(ROUNDS):
        mapped = pixels @ homography.T
        places = mapped[:, :2] / mapped[:, 2:]
        visits = np.array(
            [path[np.linalg.norm(path - at, axis=1).argmin()] for path, at in zip(paths, places, strict=True)]
        )
        found = cv2.findHomography(starts, visits)[0] if len(starts) >= HOMOGRAPHY_FROM else None
        homography = affine(visits)[1] if found is None else np.asarray(found, np.float64)
    return homography
