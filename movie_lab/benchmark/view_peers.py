"""What a lab would write instead of the corrector: match features with the reference on every frame, then RANSAC."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import IDENTITY, resized, size_of
from movie_ros.view.reference import Reference

NEXT_BEST_RATIO = 0.8  # Lowe's
FEWEST_INLIERS = 12  # three times what a homography needs


class Correcting(Protocol):
    def correct(self, frame: Frame) -> Correction: ...


@dataclass(frozen=True)
class NoCorrection:
    reference: Reference

    def correct(self, frame: Frame) -> Correction:
        return Correction(frame, "home", 0.0, IDENTITY)


class FeatureCorrector:
    def __init__(self, reference: Reference, detector: cv2.Feature2D, norm: int) -> None:
        self._detector = detector
        self._matcher = cv2.BFMatcher(norm)
        self._keypoints, self._descriptors = self._features(resized(reference.picture, reference.size))

    def correct(self, frame: Frame) -> Correction:
        keypoints, descriptors = self._features(frame)
        pairs = self._matcher.knnMatch(descriptors, self._descriptors, k=2) if keypoints else []
        matches = [best for best, second in pairs if best.distance < NEXT_BEST_RATIO * second.distance]
        if len(matches) >= FEWEST_INLIERS:
            here = np.array([keypoints[match.queryIdx].pt for match in matches])
            there = np.array([self._keypoints[match.trainIdx].pt for match in matches])
            homography, inliers = cv2.findHomography(here, there, cv2.USAC_MAGSAC, 3.0)
            # Many features matched to one give a singular fit, on which OpenCV 5's warp crashes.
            if homography is not None and inliers.sum() >= FEWEST_INLIERS and np.linalg.matrix_rank(homography) == 3:
                picture = np.asarray(cv2.warpPerspective(frame, homography, size_of(frame)), np.uint8)
                return Correction(picture, "corrected", None, np.asarray(homography, np.float64))
        return Correction(frame, "lost", None, None)

    def _features(self, picture: Frame) -> tuple[list[cv2.KeyPoint], cv2.typing.MatLike]:
        grey = cv2.equalizeHist(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        keypoints, descriptors = self._detector.detectAndCompute(grey, None)
        return list(keypoints), descriptors


METHODS: dict[str, Callable[[Reference], Correcting]] = {
    "none": NoCorrection,
    "ORB": lambda reference: FeatureCorrector(reference, cv2.ORB.create(1000), cv2.NORM_HAMMING),
    "SIFT": lambda reference: FeatureCorrector(reference, cv2.SIFT.create(1000), cv2.NORM_L2),
    "corrector": Corrector,
}
