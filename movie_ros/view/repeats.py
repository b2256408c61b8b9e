"""A scene that repeats itself, as a tiled wall does, fits in more than one place."""

import cv2
import numpy as np

from movie_ros.view.alignment import Aligner
from movie_ros.view.evidence import believable, textured
from movie_ros.view.geometry import Matrix, inverse
from movie_ros.view.pyramid import Pyramid

SMALLEST_PERIOD_PX = 4  # any picture is like itself slid by less
PEAK_FROM_CORRELATION = 0.5  # only a shortlist: each peak is then aligned
MOST_PERIODS = 8  # a grid's nearest neighbours
REPEATS_FROM_SHARE = 0.5  # of the patches agree one period away, so a search could settle there


def periods(picture: Pyramid, aligner: Aligner) -> list[Matrix]:
    """The smallest motions that lay most of the picture on itself. Most scenes have none."""
    if not textured(aligner.finest):
        return []
    detail = picture.level(0) - cv2.blur(picture.level(0), (9, 9))
    top, left = np.array(detail.shape) // 4
    correlations = cv2.matchTemplate(detail, detail[top:-top, left:-left], cv2.TM_CCOEFF_NORMED)
    peaks = (correlations == cv2.dilate(correlations, np.ones((5, 5)))) & (correlations > PEAK_FROM_CORRELATION)
    slides_px = [slide for slide in np.argwhere(peaks) - (top, left) if np.hypot(*slide) >= SMALLEST_PERIOD_PX]
    slides_px.sort(key=lambda slide: np.hypot(*slide))
    found = []
    for down_px, right_px in slides_px[:MOST_PERIODS]:
        slide = np.array([[1, 0, right_px], [0, 1, down_px], [0, 0, 1.0]])
        alignment = aligner.align(picture, inverse(picture.to_pixels()) @ slide @ picture.to_pixels(), coarse=False)
        if alignment.share >= REPEATS_FROM_SHARE and believable(alignment, unmoved=False):
            found.append(alignment.motion)
    return found
