"""Small patches of the reference, and how well and where a frame shows each of them.

A patch is compared by its normalised correlation, so light does not matter. Each gives its offset along two axes, with
a weight for each: a corner tells both, and an edge only the one across it. So a bare bench can be followed too.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Matrix, inverse, mapped, moves_per_freedom
from movie_ros.view.pyramid import Pyramid, sampled

SIDE_SAMPLES = 8
SPACING_PX = 1.4
REACH_PX = SPACING_PX * (SIDE_SAMPLES - 1) / 2
_LINE = np.linspace(-REACH_PX, REACH_PX, SIDE_SAMPLES, dtype=np.float32)
SAMPLE_OFFSETS_PX = np.stack(np.meshgrid(_LINE, _LINE), -1).reshape(-1, 2)
CORNER_SAMPLES = [0, SIDE_SAMPLES - 1, -SIDE_SAMPLES, -1]

MOST_PATCHES = 260  # each one costs time on every frame
CLOSEST_PX = 3
FAINTEST_LEVELS = 2.5  # a patch's spread of brightness, out of 255. Below it, a codec's blocks are as strong.
STEADY_FROM = (
    0.6  # of the footage's frames must show a patch. Otherwise it is of the robot, or of things that it moves.
)
# An axis along which the patch changes by this much per pixel, squared, gets half of the full weight. Across a sharp
# edge it is about 0.1.
HALF_WEIGHT_SHARPNESS = 0.02
EDGE_BELOW = 0.12  # the weaker axis's sharpness over the stronger's. Less is noise along an edge, and is not used.
MATCH_FROM = 0.85  # correlation


@dataclass(frozen=True)
class Readings:
    """One row for each patch."""

    visible: NDArray[np.bool_]  # wholly inside the frame
    correlations: Floats  # at its best offset; 0 if not visible
    offsets_px: Floats  # (2 axes, patches): from where it was looked for to where it is

    @property
    def matched(self) -> NDArray[np.bool_]:
        return self.correlations > MATCH_FROM


class Patches:
    """Those of one level of a pyramid."""

    def __init__(self, pyramid: Pyramid, level: int, steadiness: Floats) -> None:
        """`steadiness`, from 0 to 1 and of any size, says how often each part of the picture looks as it does here."""
        image = pyramid.level(level)
        to_view = inverse(pyramid.to_pixels(level))
        self.level = level
        self.pixel = float(to_view[0, 0])  # this level's, in view coordinates
        steadiness = np.asarray(cv2.resize(steadiness, image.shape[::-1], interpolation=cv2.INTER_AREA), np.float32)
        centres_px = _best_places(image, steadiness)
        points_px = centres_px[:, None] + SAMPLE_OFFSETS_PX
        self.count = len(centres_px)
        if not self.count:
            return
        self.centres = mapped(to_view, centres_px)
        self._points = mapped(to_view, points_px)

        templates = _centred(sampled(image, points_px))
        norms = np.linalg.norm(templates, axis=1, keepdims=True)
        templates /= norms
        steps = np.eye(2, dtype=np.float32) / 2
        slopes = np.stack([sampled(image, points_px + step) - sampled(image, points_px - step) for step in steps], 1)
        slopes = _centred(slopes) / norms[:, None]
        slopes -= (slopes @ templates[..., None]) * templates[:, None]  # what contrast explains is no movement
        sharpness, axes = np.linalg.eigh(slopes @ slopes.swapaxes(1, 2))
        sharpness = np.maximum(sharpness[:, ::-1], 1e-9)
        self.axes = axes[..., ::-1].swapaxes(1, 2)  # (patches, 2 axes, x and y), the stronger first
        self.is_corner = sharpness[:, 1] > EDGE_BELOW * sharpness[:, 0]
        used = np.stack([np.ones(self.count, bool), self.is_corner], 1)
        self.axes *= used[..., None]  # nothing is measured along an edge
        self.weights = (used * sharpness / (sharpness + HALF_WEIGHT_SHARPNESS)).T.copy()  # (2 axes, patches)

        # Orthonormal: the patch, and how it changes when it moves along each axis.
        changes = self.axes @ slopes / np.sqrt(sharpness)[..., None]
        self._basis = np.concatenate([templates[:, None], changes], 1).astype(np.float32)
        self._px_per_change = (-1 / np.sqrt(sharpness)).T.astype(np.float32, order="C")
        self.jacobian = (self.axes @ moves_per_freedom(self.centres) / self.pixel).T.copy()  # (8, 2 axes, patches)

    def read(self, pyramid: Pyramid, motion: Matrix, nudges_px: Floats | None = None) -> Readings:
        """Look for each patch where `motion` puts it, after moving it by its (x, y) nudge."""
        image = pyramid.level(self.level)
        points = self._points if nudges_px is None else self._points + (self.pixel * nudges_px[:, None])
        points_px = mapped(pyramid.to_pixels(self.level) @ motion, points)
        height, width = image.shape
        inside = cv2.inRange(points_px[:, CORNER_SAMPLES], (0, 0), (width - 1, height - 1))
        visible = np.asarray(inside.all(1))
        samples = _centred(sampled(image, points_px))
        parts = np.einsum("pbs,ps->bp", self._basis, samples)
        # A hair of variance, so that a flat patch matches nothing.
        energy = np.einsum("ps,ps->p", samples, samples) + 0.05 * SIDE_SAMPLES**2
        likeness = parts[0]
        # The slopes explain no more than a pixel or two. Past that the likeness itself falls, and ends the match.
        explained = np.minimum(np.einsum("bp,bp->p", parts, parts), 2 * likeness**2)
        correlations = np.sqrt(explained / energy) * (visible & (likeness > 0))
        offsets_px = parts[1:] * self._px_per_change / np.maximum(likeness, 1e-3)
        return Readings(visible, correlations, offsets_px)


def _centred(samples: Floats) -> Floats:
    count = samples.shape[-1]
    return np.asarray(samples - (samples @ np.full(count, 1 / count, np.float32))[..., None])


def _best_places(image: Floats, steadiness: Floats) -> Floats:
    """(patches, 2) pixels: steady places, spread out, with corners before edges."""
    window = (2 * round(REACH_PX) + 1,) * 2
    spread = np.sqrt(np.maximum(cv2.blur(image * image, window) - cv2.blur(image, window) ** 2, 0))
    slope_x = cv2.Sobel(image, cv2.CV_32F, 1, 0)
    slope_y = cv2.Sobel(image, cv2.CV_32F, 0, 1)
    pairs = (slope_x, slope_x), (slope_x, slope_y), (slope_y, slope_y)
    xx, xy, yy = (cv2.GaussianBlur(first * second, (0, 0), REACH_PX / 2) for first, second in pairs)
    weaker = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    scores = (weaker + 0.03 * (xx + yy)) * steadiness**4 * ((spread > FAINTEST_LEVELS) & (steadiness >= STEADY_FROM))

    margin_px = int(REACH_PX) + 2
    left = np.zeros_like(scores)
    left[margin_px:-margin_px, margin_px:-margin_px] = scores[margin_px:-margin_px, margin_px:-margin_px]
    # Only on an edge's crest: a patch of its flank would match any shading.
    strength = xx + yy
    left *= strength > 0.7 * cv2.dilate(strength, np.ones((5, 5), np.uint8))
    apart_px = max(round(0.6 * np.sqrt(scores.size / MOST_PATCHES)), CLOSEST_PX)
    places: list[cv2.typing.Point] = []
    while len(places) < MOST_PATCHES:
        _, best, _, place = cv2.minMaxLoc(left)
        if best <= 0:
            break
        places.append(place)
        cv2.circle(left, place, apart_px, (0,), cv2.FILLED)
    return np.array(places, np.float32).reshape(-1, 2)
