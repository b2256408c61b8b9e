"""Looks for the patches that a motion did not bring home, and so tells a camera that travelled from one that turned."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Matrix, inverse, mapped, size_of
from movie_ros.view.patches import Patches, Readings
from movie_ros.view.pyramid import Pyramid


def surveyed(reference: Pyramid, patches: Patches, frame: Pyramid, motion: Matrix) -> Readings:
    """As `patches.read`, but each patch is followed by optical flow for up to some tens of pixels."""
    seen = brought_home(frame.level(0), frame, motion, reference)
    follower = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    follower.setFinestScale(1)
    follower.setVariationalRefinementIterations(0)
    flow = follower.calc(_even(reference.level(0)), _even(seen), None)  # type: ignore[call-overload]
    column, row = mapped(reference.to_pixels(), patches.centres).round().astype(int).T
    nudges_px = flow[row, column]
    readings = patches.read(frame, motion, nudges_px)
    nudges_px += np.einsum("ap,pax->px", readings.offsets_px.clip(-2, 2), patches.axes)
    readings = patches.read(frame, motion, nudges_px)
    offsets_px = readings.offsets_px + np.einsum("pax,px->ap", patches.axes, nudges_px)
    return replace(readings, offsets_px=offsets_px)


def brought_home(image: NDArray[Any], frame: Pyramid, motion: Matrix, reference: Pyramid) -> NDArray[Any]:
    """An image of the size of the frame's finest level, warped to the reference's."""
    to_frame = frame.to_pixels() @ motion @ inverse(reference.to_pixels())
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, to_frame, size_of(reference.sharp), None, flags, cv2.BORDER_REPLICATE)


def _even(image: Floats) -> cv2.typing.MatLike:
    """With the same local brightness and contrast everywhere, as optical flow assumes."""
    detail = image - cv2.blur(image, (25, 25))
    contrast = np.sqrt(cv2.blur(detail * detail, (25, 25)) + 9)
    return np.clip(128 + 50 * detail / contrast, 0, 255).astype(np.uint8)
