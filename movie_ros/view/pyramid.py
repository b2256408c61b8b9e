"""A picture in grey, at the sizes that it is measured at."""

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Matrix, Picture, Size, at_most, resizing, size_of

WORKING_PX = 320  # the longer side at the finest level. All thresholds in pixels are of this level.
BLUR_PX = 0.9  # hides noise, codec blocks and the staircase of a rendered edge


class Pyramid:
    """Level 0 is the finest. Each further one is half as large, and is made when first asked for."""

    def __init__(self, picture: Picture, to_pixels: Matrix, working_size: Size | None = None) -> None:
        """`picture` is RGB or grey, and `to_pixels` maps view coordinates to its pixels."""
        working_size = working_size or at_most(size_of(picture), WORKING_PX)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
        while grey.shape[1] >= 2 * working_size[0] and grey.shape[0] >= 2 * working_size[1]:
            half = grey.shape[1] // 2, grey.shape[0] // 2
            grey = cv2.resize(grey[: 2 * half[1], : 2 * half[0]], half, interpolation=cv2.INTER_AREA)
            to_pixels = resizing((2, 2), (1, 1)) @ to_pixels
        if size_of(grey) != working_size:
            to_pixels = resizing(size_of(grey), working_size) @ to_pixels
            grey = cv2.resize(grey, working_size, interpolation=cv2.INTER_LINEAR)
        self.sharp = np.asarray(grey, np.uint8)
        self._to_pixels = to_pixels
        self._levels = {0: np.asarray(cv2.GaussianBlur(grey.astype(np.float32), (5, 5), BLUR_PX), np.float32)}

    def level(self, number: int) -> Floats:
        """(height, width) grey levels out of 255, halved `number` times."""
        if number not in self._levels:  # two threads may both make it, and get the same
            self._levels[number] = np.asarray(cv2.pyrDown(self.level(number - 1)), np.float32)
        return self._levels[number]

    def to_pixels(self, number: int = 0) -> Matrix:
        """From view coordinates to a level's pixels."""
        scale = 0.5**number
        return np.asarray(self._to_pixels * [[scale], [scale], [1]])


def sampled(image: Floats, points: Floats) -> Floats:
    """A grey image at (rows, columns, 2) float32 pixel positions. Outside it, 0."""
    return np.asarray(cv2.remap(image, points, None, cv2.INTER_LINEAR), np.float32)
