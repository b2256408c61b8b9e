"""Warps a frame back to the training view, and fills what the camera no longer sees from the reference."""

from collections.abc import Sequence

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Matrix, Picture, Size, size_of

SUBPIXEL_BITS = 4


def seen_outline(to_frame: Matrix, frame_size: Size, size: Size) -> Floats:
    """(corners, 2) pixels: the part of a picture of `size` that `to_frame` maps inside the frame.

    The picture is cut by each of the frame's four sides, which also holds where a corner lies behind the camera.
    """
    width, height = size
    outline = [(-1.0, -1.0), (width, -1.0), (width, height), (-1.0, height)]
    x, y, depth = to_frame if to_frame[2] @ (width / 2, height / 2, 1) > 0 else -to_frame
    # The warp blends black into the last pixel, and the outline is drawn a little wide.
    margin_px = 0.5
    right = frame_size[0] - 1 - margin_px
    bottom = frame_size[1] - 1 - margin_px
    for side in (x - margin_px * depth, right * depth - x, y - margin_px * depth, bottom * depth - y):
        outline = _cut(outline, *side.tolist())
    return np.array(outline, np.float32).reshape(-1, 2)


def _cut(polygon: Sequence[tuple[float, float]], a: float, b: float, c: float) -> list[tuple[float, float]]:
    """The part of a convex polygon where ax + by + c is not negative."""
    kept = []
    for (x, y), (next_x, next_y) in zip(polygon, [*polygon[1:], *polygon[:1]], strict=True):
        here = a * x + b * y + c
        there = a * next_x + b * next_y + c
        if here >= 0:
            kept.append((x, y))
        if here * there < 0:
            part = here / (here - there)
            kept.append((x + part * (next_x - x), y + part * (next_y - y)))
    return kept


def warped(frame: Picture, to_frame: Matrix, background: Picture) -> tuple[Picture, Picture]:
    """The frame in the background's pixels, and 1 for each that had to be taken from the background."""
    size = size_of(background)
    picture = cv2.warpPerspective(frame, to_frame, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    unseen = np.ones(background.shape[:2], np.uint8)
    if len(outline := seen_outline(to_frame, size_of(frame), size)):
        corners = (outline * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.fillConvexPoly(unseen, corners, (0,), shift=SUBPIXEL_BITS)
    cv2.copyTo(background, unseen, picture)
    return np.asarray(picture, np.uint8), unseen
