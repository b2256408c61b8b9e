"""Draws points into a picture of nearness, with a z-buffer."""

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Size
from movie_ros.view.spatial.pinhole import NEAREST_M, Camera

WIDEST_CRACK_PX = 8


def splatted(pixels: Floats, nearness: Floats, size: Size) -> Floats:
    """(height, width): at each pixel, the nearness of the nearest point that falls in it."""
    width, height = size
    columns = (pixels[0] + 1.5).clip(0, width + 1).astype(np.int32)
    rows = (pixels[1] + 1.5).clip(0, height + 1).astype(np.int32)
    framed = np.zeros((height + 2, width + 2), np.float32)  # its border catches what falls outside
    np.maximum.at(framed.reshape(-1), rows * (width + 2) + columns, nearness)
    return np.ascontiguousarray(framed[1:-1, 1:-1])


def closed(nearness: Floats, spacing_px: float) -> Floats:
    """With the cracks between points this far apart filled from the nearer side. Outlines stay where they are."""
    side = 2 * max(round(min(spacing_px, WIDEST_CRACK_PX) / 2), 1) + 1
    return np.asarray(cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)), np.float32)


def drawn(camera: Camera, points_m: Floats, spacing_m: float) -> Floats:
    """The nearness of a surface whose points are about `spacing_m` apart."""
    pixels, depths_m = camera.project(points_m)
    nearness = 1 / np.maximum(depths_m, NEAREST_M)
    usual_nearness = float(nearness.sum()) / max(len(nearness), 1)
    return closed(splatted(pixels, nearness, camera.size), spacing_m * camera.lens.focal_x_px * usual_nearness)
