"""The one crop and resize that training and deployment share."""

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.core.specs import ObservationSpec


def fitted(picture: Frame, spec: ObservationSpec) -> Frame:
    """The largest centred part of `picture` with the model's proportions, averaged down to the model's size."""
    height, width, _ = picture.shape
    scale = min(height / spec.height_px, width / spec.width_px)
    kept_height, kept_width = max(round(scale * spec.height_px), 1), max(round(scale * spec.width_px), 1)
    top, left = (height - kept_height) // 2, (width - kept_width) // 2
    kept = picture[top : top + kept_height, left : left + kept_width]
    return np.asarray(cv2.resize(kept, (spec.width_px, spec.height_px), interpolation=cv2.INTER_AREA), np.uint8)
