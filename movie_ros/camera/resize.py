"""The one crop and resize that training and deployment share."""

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.core.specs import ObservationSpec


def centred_window(size: tuple[int, int], proportions: tuple[int, int]) -> tuple[int, int, int, int]:
    """Left, top, width and height of the largest centred part of a picture with these proportions, width first."""
    width, height = size
    scale = min(width / proportions[0], height / proportions[1])
    kept_width, kept_height = (max(round(scale * side), 1) for side in proportions)
    return (width - kept_width) // 2, (height - kept_height) // 2, kept_width, kept_height


def fitted(picture: Frame, spec: ObservationSpec) -> Frame:
    """The largest centred part of `picture` with the model's proportions, averaged down to the model's size."""
    left, top, width, height = centred_window((picture.shape[1], picture.shape[0]), (spec.width_px, spec.height_px))
    kept = picture[top : top + height, left : left + width]
    return np.asarray(cv2.resize(kept, (spec.width_px, spec.height_px), interpolation=cv2.INTER_AREA), np.uint8)
