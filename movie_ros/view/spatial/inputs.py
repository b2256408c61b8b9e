"""Checks the depth that comes with a frame, and turns it into nearness."""

from typing import Any

import cv2
import numpy as np

from movie_ros.core.errors import FrameError
from movie_ros.view.geometry import Floats, Picture, Size, same_proportions, size_of
from movie_ros.view.spatial.masks import resampled
from movie_ros.view.spatial.pinhole import NEAREST_M
from movie_ros.view.spatial.reprojection import cleaned

PLAUSIBLE_DEPTHS_M = 0.1, 20.0  # the median of a robot cell's picture
LEAST_MEASURED_SHARE = 0.05
STEP_FROM_SHARE = 0.12  # of the nearness, between neighbouring pixels
FEWEST_STEP_PIXELS = 100
MISALIGNMENTS_PX = 5, 9
FULL_CONTRAST_LEVELS = 30  # or a bright edge nearby would outweigh a dim one in the right place
# Aligned depth has its steps where the colour changes. A real camera's measures 0.96 or more, and 0.89 unaligned.
ALIGNED_FROM_CONTRAST = 0.92
# Single frames vary more. Between these two, the depth must also disagree with the reference.
PLAINLY_UNALIGNED = 0.75  # of what the reference's own backdrop measures
PLAINLY_ALIGNED = 1.0
ALIGN_IT = "Use the driver's aligned depth, such as RealSense's aligned_depth_to_color."
UNALIGNED = f"The depth is not aligned to the picture: its steps are not on the picture's edges. {ALIGN_IT}"


def nearness_of(depth_m: Any, frame_size: Size, size: Size, window: tuple[slice, slice] | None = None) -> Floats:
    """Of the frame's `window`, at `size`. Raises `FrameError` for what cannot be this frame's depth in metres."""
    if not isinstance(depth_m, np.ndarray) or depth_m.dtype.kind not in "fiu" or depth_m.shape[2:] not in ((), (1,)):
        found = f"{depth_m.dtype} {depth_m.shape}" if isinstance(depth_m, np.ndarray) else f"a {type(depth_m).__name__}"
        raise FrameError(f"The depth is {found}. It must be an array of (height, width), in metres.")
    if depth_m.ndim < 2 or not depth_m.size or not same_proportions(size_of(depth_m), frame_size):
        shape = "x".join(map(str, depth_m.shape[1::-1]))
        raise FrameError(
            f"The depth is not aligned to the picture: it is {shape}, and the picture {frame_size[0]}x{frame_size[1]}. "
            + ALIGN_IT
        )
    depth_m = depth_m.astype(np.float32, copy=False)
    if window:
        if size_of(depth_m) != frame_size:
            depth_m = resampled(depth_m, frame_size)
        depth_m = depth_m[window]
    small_m = resampled(depth_m, size)
    measured = np.isfinite(small_m) & (small_m > 0)
    if measured.mean() < LEAST_MEASURED_SHARE:
        raise FrameError("The depth is missing: nearly all of it is 0. Check the depth camera's cover and its range.")
    usual_m = float(np.median(small_m[measured][::16]))
    if not PLAUSIBLE_DEPTHS_M[0] < usual_m < PLAUSIBLE_DEPTHS_M[1]:
        raise FrameError(
            f"The depth is in the wrong unit: its median is {usual_m:.4g} m. Give floats in metres, or in a message or "
            "file 16-bit millimetres."
        )
    return np.divide(1, small_m, out=np.zeros_like(small_m), where=measured & (small_m > NEAREST_M))  # type: ignore[no-any-return]


def alignment(picture: Picture, nearness: Floats) -> float | None:
    """The picture's contrast on the depth's steps, over the best of a few pixels away. None with too few steps."""
    nearness = cleaned(nearness)
    neighbours = np.ones((3, 3), np.uint8)
    furthest = cv2.erode(nearness, neighbours)
    rows, columns = np.nonzero((furthest > 0) & (cv2.dilate(nearness, neighbours) > (1 + STEP_FROM_SHARE) * furthest))
    if len(rows) < FEWEST_STEP_PIXELS:
        return None
    gradients = cv2.morphologyEx(cv2.blur(picture, (2, 2)), cv2.MORPH_GRADIENT, neighbours).max(-1)
    margin = max(MISALIGNMENTS_PX)
    contrasts = np.pad(np.minimum(gradients, FULL_CONTRAST_LEVELS), margin, "reflect")

    def contrast(down: int, right: int) -> float:
        return float(contrasts[rows + margin + down, columns + margin + right].mean()) + 1

    ways = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)
    elsewhere = [contrast(by_px * down, by_px * right) for by_px in MISALIGNMENTS_PX for down, right in ways]
    return contrast(0, 0) / max(elsewhere)
