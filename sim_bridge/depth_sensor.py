"""What a stereo depth camera makes of a true depth. Its sizes are those of a RealSense D435 at about a metre."""

import cv2
import numpy as np
from numpy.typing import NDArray

NOISE_AT_1_M = 0.003  # standard deviation in metres. It grows with the square of the depth.
RANGE_M = 0.15, 6.0
HOLES_SHARE = 0.02
HOLE_PX = 2
EDGE_FROM_SHARE = 0.05  # of the depth, between neighbouring pixels
EDGE_HOLES_SHARE = 0.25  # of the pixels on an edge. As many again take the depth of its other side.


def sensed_depth_m(true_m: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """In whole millimetres, and 0 where nothing is measured."""
    height, width = true_m.shape
    nearest_m = cv2.erode(true_m, np.ones((3, 3), np.uint8))
    furthest_m = cv2.dilate(true_m, np.ones((3, 3), np.uint8))
    on_edge = furthest_m - nearest_m > EDGE_FROM_SHARE * true_m
    luck = rng.random(true_m.shape, np.float32)
    other_side_m = np.where(true_m - nearest_m < furthest_m - true_m, furthest_m, nearest_m)
    depth_m = np.where(on_edge & (luck > 1 - EDGE_HOLES_SHARE), other_side_m, true_m)
    depth_m = depth_m + NOISE_AT_1_M * depth_m**2 * rng.standard_normal(true_m.shape, np.float32)

    spots = rng.random((height // HOLE_PX + 1, width // HOLE_PX + 1), np.float32) < HOLES_SHARE
    holes = spots.repeat(HOLE_PX, 0).repeat(HOLE_PX, 1)[:height, :width] | (on_edge & (luck < EDGE_HOLES_SHARE))
    measured = ~holes & (depth_m > RANGE_M[0]) & (depth_m < RANGE_M[1])
    return np.where(measured, depth_m.round(3), 0).astype(np.float32)
