"""Guesses at a motion from nothing. Each way of guessing is a few lines in `GUESSERS`; alignment then judges them."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Protocol

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Matrix, Picture, at_most, inverse, mapped, resized, resizing, size_of
from movie_ros.view.patches import STEADY_FROM
from movie_ros.view.pyramid import Pyramid, sampled
from movie_ros.view.turning import USUAL_FOCAL, Turn


class Guesser(Protocol):
    def guesses(self, frame: Pyramid) -> Iterator[Matrix]:
        """Motions, the likeliest first."""


class FeatureMatcher:
    """SIFT and RANSAC. It finds any move of a textured scene, and nothing on a bare one."""

    LONGER_SIDE_PX = 240  # SIFT doubles it, and keeps eleven copies
    MOST_FEATURES = 800
    NEXT_BEST_RATIO = 0.85
    FEWEST_MATCHES = 6
    INLIER_WITHIN_PX = 3.0

    def __init__(self, reference: Pyramid, steadiness: Floats, focal: float | None) -> None:
        steady = cv2.resize(steadiness, size_of(reference.sharp)) >= STEADY_FROM / 2
        self._pixel = 1 / reference.to_pixels()[0, 0]
        self._points, self._descriptors = self._features(reference, steady.astype(np.uint8))

    def guesses(self, frame: Pyramid) -> Iterator[Matrix]:
        points, descriptors = self._features(frame, None)
        if min(len(points), len(self._points)) < self.FEWEST_MATCHES:
            return
        pairs = cv2.BFMatcher(cv2.NORM_L2).knnMatch(self._descriptors, descriptors, k=2)
        matches = [best for best, second in pairs if best.distance < self.NEXT_BEST_RATIO * second.distance]
        if len(matches) < self.FEWEST_MATCHES:
            return
        there = self._points[[match.queryIdx for match in matches]]
        here = points[[match.trainIdx for match in matches]]
        within = self.INLIER_WITHIN_PX * self._pixel
        homography, _ = cv2.findHomography(there, here, cv2.RANSAC, within)
        if homography is not None:
            yield np.asarray(homography, np.float64)
        # With few matches, or with parallax, four freedoms are found more surely than eight.
        similarity, _ = cv2.estimateAffinePartial2D(there, here, ransacReprojThreshold=3 * within)
        if similarity is not None:
            yield np.vstack([similarity, [0, 0, 1]])

    def _features(self, picture: Pyramid, steady: Picture | None) -> tuple[Floats, Floats]:
        size = size_of(picture.sharp)
        small = at_most(size, self.LONGER_SIDE_PX)
        even = cv2.createCLAHE(clipLimit=3.0, tileGridSize=(4, 4)).apply(resized(picture.sharp, small))
        mask = None if steady is None else (resized(steady, small) > 0).astype(np.uint8)
        sift = cv2.SIFT.create(self.MOST_FEATURES, contrastThreshold=0.02)
        keypoints, descriptors = sift.detectAndCompute(even, mask)
        if not keypoints:
            return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
        points_px = np.array([keypoint.pt for keypoint in keypoints], np.float32)
        rooted = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))  # RootSIFT
        return mapped(inverse(resizing(size, small) @ picture.to_pixels()), points_px), rooted


class TurnSweep:
    """Tries every turn on thumbnails, so it needs no texture.

    A turn is a pan and a tilt, and then a roll and a zoom. The reference is panned and tilted, the frame is rolled and
    zoomed back, and a few matrix products correlate every pair.
    """

    SIDE_SAMPLES = 24
    SLIDES = np.linspace(-0.7, 0.7, 15)  # of the picture's centre, in view coordinates
    ROLLS_DEG = np.arange(-180, 180, 7.5)
    ZOOMS = 1.12 ** np.arange(-4, 5)
    LEAST_OVERLAP = 0.3  # of the reference
    GUESSES = 6
    PARTS = 4  # the twists are tried a part at a time, which takes less memory

    def __init__(self, reference: Pyramid, steadiness: Floats, focal: float | None) -> None:
        focal = focal or USUAL_FOCAL
        line = np.linspace(-1.05, 1.05, self.SIDE_SAMPLES, dtype=np.float32)
        self._grid = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
        spacing_px = (line[1] - line[0]) * reference.to_pixels()[0, 0]
        self._level = max(round(np.log2(spacing_px)) - 1, 0)
        angles_deg = np.degrees(np.arctan(self.SLIDES / focal))
        self._swings = [Turn(pan, tilt, 0, 1).motion(focal) for pan, tilt in product(angles_deg, angles_deg)]
        twists = (Turn(0, 0, roll, zoom).motion(focal) for roll, zoom in product(self.ROLLS_DEG, self.ZOOMS))
        self._twists = np.array(list(twists))

        swung_grids = np.stack([mapped(inverse(swing), self._grid) for swing in self._swings])
        self._thumbnails, inside = self._thumbnails_of(reference, swung_grids)
        steady = cv2.resize(steadiness, size_of(reference.level(self._level)), interpolation=cv2.INTER_AREA)
        points_px = mapped(reference.to_pixels(self._level), swung_grids)
        self._weights = np.multiply(inside, sampled(np.asarray(steady, np.float32), points_px))
        self._whole_weight = self._weights.sum(1).max()

    def guesses(self, frame: Pyramid) -> Iterator[Matrix]:
        parts = [self._correlations(frame, twists) for twists in np.array_split(self._twists, self.PARTS)]
        scores = np.concatenate(parts).reshape(len(self.ROLLS_DEG), len(self.ZOOMS), -1)
        for _ in range(self.GUESSES):
            roll, zoom, swing = np.unravel_index(scores.argmax(), scores.shape)
            if scores[roll, zoom, swing] <= 0:
                return
            yield self._twists[roll * len(self.ZOOMS) + zoom] @ self._swings[swing]
            # Alignment reaches this guess's neighbours by itself.
            side = len(self.SLIDES)
            pan, tilt = divmod(int(swing), side)
            pans, tilts = np.divmod(np.arange(side**2), side)
            near = (abs(pans - pan) <= 1) & (abs(tilts - tilt) <= 1)
            for step in (-1, 0, 1):
                scores[(roll + step) % len(self.ROLLS_DEG), max(zoom - 1, 0) : zoom + 2, near] = 0

    def _thumbnails_of(self, picture: Pyramid, grids: Floats) -> tuple[Floats, Floats]:
        """Their brightness, and 1 where they are inside the picture."""
        image = picture.level(self._level)
        points_px = mapped(picture.to_pixels(self._level), grids)
        inside = sampled(np.ones_like(image), points_px) > 0.999
        # The root keeps a lamp or a window from outweighing the rest.
        brightness = np.sqrt(image)
        return sampled(brightness - brightness.mean(), points_px), inside.astype(np.float32)

    def _correlations(self, frame: Pyramid, twists: Floats) -> Floats:
        """(twists, swings), each over the part that both thumbnails have."""
        grids = self._grid @ twists[:, :2, :2].astype(np.float32).swapaxes(1, 2)
        seen, inside = self._thumbnails_of(frame, np.ascontiguousarray(grids))
        seen *= inside
        weights = self._weights.T
        known = self._thumbnails.T
        overlap = np.maximum(inside @ weights, 1e-3)
        seen_sum = seen @ weights
        known_sum = inside @ (weights * known)
        covariance = seen @ (weights * known) - seen_sum * known_sum / overlap
        seen_variance = seen**2 @ weights - seen_sum**2 / overlap
        known_variance = inside @ (weights * known**2) - known_sum**2 / overlap
        correlations = covariance / np.sqrt(np.maximum(seen_variance * known_variance, 1.0))
        return np.asarray(correlations * (overlap > self.LEAST_OVERLAP * self._whole_weight))


GUESSERS: dict[str, Callable[[Pyramid, Floats, float | None], Guesser]] = {
    "features": FeatureMatcher,
    "sweep": TurnSweep,
}
