"""Masks of what differs from the backdrop, and their tidying."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Picture, Size
from movie_ros.view.spatial.pinhole import Mask

CHANGED_FROM_LEVELS = 40
SMALLEST_OBJECT_PX = 3
LOW_WITHIN_M = 0.15  # before the backdrop. What is further from it passes over the work, and is no part of it.


def without_specks(mask: Mask) -> Mask:
    kernel = np.ones((SMALLEST_OBJECT_PX, SMALLEST_OBJECT_PX), np.uint8)
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, kernel) > 0)


def grown(mask: Mask, by_px: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((2 * by_px + 1,) * 2, np.uint8)) > 0)


def with_holes_filled(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, (1,), cv2.FILLED) > 0)


def recoloured(picture: Picture, backdrop: Picture) -> Mask:
    red, green, blue = cv2.split(cv2.absdiff(picture, backdrop))
    return np.asarray(cv2.max(cv2.max(red, green), blue) > CHANGED_FROM_LEVELS)


def raised(nearness: Floats, backdrop_nearness: Floats) -> Mask:
    return np.asarray(nearness * (1 - LOW_WITHIN_M * backdrop_nearness) > backdrop_nearness)


def resampled(image: NDArray[Any], size: Size) -> NDArray[Any]:
    """Each pixel takes the nearest one's value, so that nothing is blended across an outline."""
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT))
