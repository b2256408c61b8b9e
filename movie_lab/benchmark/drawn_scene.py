"""A textured picture drawn from a seed, for timings and tests that must run without the real footage."""

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.view.geometry import Size

SHAPES = 260
SENSOR_NOISE_LEVELS = 2.0


def drawn_scene(seed: int, size: Size) -> Frame:
    """Overlapping polygons, the large ones first. A seed gives the same scene at any size."""
    rng = np.random.default_rng(seed)
    picture = np.full((size[1], size[0], 3), 128, np.uint8)
    for radius in np.geomspace(0.3, 0.015, SHAPES):
        corners = rng.uniform(0, 1, 2) + rng.uniform(-radius, radius, (4, 2))
        colour = rng.integers(20, 236, 3).tolist()
        cv2.fillPoly(picture, [(16 * (corners * size - 0.5)).astype(np.int32)], colour, cv2.LINE_AA, shift=4)
    return picture


def filmed(picture: Frame, rng: np.random.Generator) -> Frame:
    noise = SENSOR_NOISE_LEVELS * rng.standard_normal(picture.shape, np.float32)
    return np.asarray((picture + noise).round().clip(0, 255), np.uint8)
