"""Homographies and the coordinates that they act in.

*Pixels* have whole numbers at their centres, as in OpenCV. *View coordinates* do not depend on a picture's size: the
optical axis is at 0, and half of the reference's longer side is 1. A *motion* is the homography, in view coordinates,
from where a point is in the reference to where the camera sees it now. At home it is the identity.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]  # (height, width, 3), RGB
Matrix = NDArray[np.float64]  # (3, 3)
Floats = NDArray[np.floating[Any]]
Size = tuple[int, int]  # width and height, in pixels

IDENTITY: Matrix = np.eye(3)
IDENTITY.flags.writeable = False
# Cameras round their sizes: 848x480 shows what 1280x720 does.
PROPORTION_TOLERANCE = 0.012


@dataclass(frozen=True)
class Lens:
    """A pinhole camera's intrinsics, in the pixels of the picture that it belongs to."""

    focal_x_px: float
    focal_y_px: float
    centre_x_px: float
    centre_y_px: float

    @classmethod
    def of_fov(cls, size: Size, vertical_fov_deg: float) -> "Lens":
        width, height = size
        focal_px = float(height / 2 / np.tan(np.radians(vertical_fov_deg) / 2))
        return cls(focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Matrix:
        return np.array([[self.focal_x_px, 0, self.centre_x_px], [0, self.focal_y_px, self.centre_y_px], [0, 0, 1]])

    def resized(self, size: Size, new_size: Size) -> "Lens":
        (focal_x, _, centre_x), (_, focal_y, centre_y), _ = (resizing(size, new_size) @ self.matrix).tolist()
        return Lens(focal_x, focal_y, centre_x, centre_y)


def size_of(picture: NDArray[Any]) -> Size:
    """(width, height) in pixels, as OpenCV takes a size."""
    return picture.shape[1], picture.shape[0]


def same_proportions(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= PROPORTION_TOLERANCE


def at_most(size: Size, longest_px: int) -> Size:
    """`size`, scaled down if need be so that no side is over `longest_px`."""
    scale = min(longest_px / max(size), 1.0)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(picture: Picture, size: Size) -> Picture:
    if size_of(picture) == size:
        return picture
    interpolation = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(picture, size, interpolation=interpolation), np.uint8)


def shrunk(picture: Picture, size: Size) -> Picture:
    """As `resized`, but by halving and then interpolating, which is several times quicker at an odd ratio."""
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] % 2 == picture.shape[1] % 2 == 0:
        picture = resized(picture, (picture.shape[1] // 2, picture.shape[0] // 2))
    if size_of(picture) == size or picture.shape[1] >= 2 * size[0]:
        return resized(picture, size)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def resizing(size: tuple[float, float], new_size: tuple[float, float]) -> Matrix:
    """From a picture's pixels to those of its resized copy."""
    scale_x = new_size[0] / size[0]
    scale_y = new_size[1] / size[1]
    return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]])


def translation(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def view_to_pixels(size: Size, lens: Lens | None) -> Matrix:
    """Without a lens, the pixels are taken to be square and the axis to be in the middle."""
    unit_px = max(size) / 2
    lens = lens or Lens(unit_px, unit_px, (size[0] - 1) / 2, (size[1] - 1) / 2)
    return Lens(unit_px, unit_px * lens.focal_y_px / lens.focal_x_px, lens.centre_x_px, lens.centre_y_px).matrix


def inverse(matrix: Matrix) -> Matrix:
    return np.asarray(cv2.invert(matrix)[1], np.float64)  # a fifth of NumPy's time


def mapped(homography: Matrix, points: Floats) -> Floats:
    """(..., 2) points, through `homography`."""
    return np.asarray(cv2.perspectiveTransform(points.reshape(1, -1, 2), homography), points.dtype).reshape(
        points.shape
    )


def middle_points(size: Size) -> Floats:
    """(25, 2) pixels that cover the middle half of a picture, where the work usually is."""
    shares = np.linspace(0.25, 0.75, 5)
    return np.stack(np.meshgrid(shares * size[0] - 0.5, shares * size[1] - 0.5), -1).reshape(-1, 2)


def mean_distance(first: Matrix, second: Matrix, points: Floats) -> float:
    """How far apart two homographies put `points`."""
    offsets = mapped(first, points) - mapped(second, points)
    return float(np.hypot(offsets[:, 0], offsets[:, 1]).mean())


def moves_per_freedom(points: Floats) -> Floats:
    """(points, x and y, 8): how points move as each of the identity's first eight entries changes."""
    x, y = points.T.astype(np.float64)
    one = np.ones_like(x)
    zero = np.zeros_like(x)
    along_x = np.stack([x, y, one, zero, zero, zero, -x * x, -x * y], 1)
    along_y = np.stack([zero, zero, zero, x, y, one, -x * y, -y * y], 1)
    return np.stack([along_x, along_y], 1)
