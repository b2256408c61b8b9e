"""Refines a motion until the reference's patches lie on the frame's: robust Gauss-Newton, from coarse to fine."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import IDENTITY, Floats, Matrix, inverse, mean_distance, moves_per_freedom
from movie_ros.view.patches import Patches, Readings
from movie_ros.view.pyramid import Pyramid
from movie_ros.view.turning import departures, likeliest_focal

SMALLEST_LEVEL_PX = 24  # its shorter side: room for a few patches
FEWEST_PATCHES = 6  # a homography needs four, and a robust fit a few to spare
AGREES_WITHIN_PX = 1.0  # the accuracy that a correction is meant to have
USED_FROM = 0.7  # correlation: a patch's weight grows from here
OFFSET_STD_PX = 0.3
# How far a motion is expected to be from a turn. A textured scene overrules it. On a bare one it settles what the
# few edges leave open.
DEPARTURE_STD = 0.01
MAX_STEPS = 6  # at one level
CONVERGED_PX = 0.15
DAMPING = 100 * np.eye(8)  # no step goes far in a direction that no patch measures
KERNELS_PX = 1.5, 0.7, 0.5

FREEDOMS = np.eye(9)[:8].reshape(8, 3, 3)
_NUDGE = 1e-5
_NUDGED = np.concatenate([IDENTITY[None], IDENTITY + _NUDGE * FREEDOMS])


@dataclass(frozen=True)
class Alignment:
    """A motion, and what speaks for it."""

    motion: Matrix
    patches: Patches
    visible: NDArray[np.bool_]
    agreeing: NDArray[np.bool_]  # the patches that are where the motion puts them
    misses_px: Floats  # of each patch
    step_px: float  # the last change that was made to the motion
    doubt_px: float  # the standard error of the picture's middle, by those patches

    @cached_property
    def support(self) -> int:
        return int(np.count_nonzero(self.agreeing))

    @cached_property
    def share(self) -> float:
        """Of the visible patches, those that agree."""
        return self.support / max(int(np.count_nonzero(self.visible)), 1)

    @property
    def misfit_px(self) -> float:
        return float(np.median(self.misses_px[self.agreeing])) if self.support else AGREES_WITHIN_PX

    @property
    def corners(self) -> int:
        return int(np.count_nonzero(self.agreeing & self.patches.is_corner))


class Aligner:
    def __init__(
        self, picture: Pyramid, steadiness: Floats, middle: Floats, focal: float | None, origin: Matrix = IDENTITY
    ) -> None:
        """`middle` is the points that errors are measured at, and `focal` the lens's. Both are in view coordinates.

        `origin` is the motion that `picture` was brought home from. The camera is expected to turn from there.
        """
        self.finest = Patches(picture, 0, steadiness)
        numbers = takewhile(lambda number: min(picture.level(number).shape) >= SMALLEST_LEVEL_PX, count(1))
        coarser = (Patches(picture, number, steadiness) for number in numbers)
        self._levels = [self.finest, *(patches for patches in coarser if patches.count >= FEWEST_PATCHES)]
        self._middle = middle
        self._focal = focal
        self.origin = origin
        self._from_origin = inverse(origin)
        moves = moves_per_freedom(middle).reshape(-1, 8)
        self._middle_metric = moves.T @ moves / len(middle)

    def align(self, frame: Pyramid, motion: Matrix, *, coarse: bool) -> Alignment:
        """The finest level alone reaches about 2 pixels. With `coarse`, each further level doubles that."""
        for patches in self._levels[::-1] if coarse else [self.finest]:
            for _ in range(MAX_STEPS):
                alignment = self.step(frame, motion, patches)
                motion = alignment.motion
                if alignment.step_px < (CONVERGED_PX if patches is self.finest else 0.5):
                    break
        return alignment

    def step(self, frame: Pyramid, motion: Matrix, patches: Patches) -> Alignment:
        """Reads the patches where `motion` puts them in the frame, and fits a better one."""
        return self.fit(motion, patches, patches.read(frame, motion), KERNELS_PX)

    def fit(self, motion: Matrix, patches: Patches, readings: Readings, kernels_px: tuple[float, ...]) -> Alignment:
        """One weighted fit for each kernel width. A patch further off than that counts for ever less."""
        trust = np.maximum(readings.correlations - USED_FROM, 0) / (1 - USED_FROM)
        weights = patches.weights * (trust / OFFSET_STD_PX) ** 2
        offsets_px = readings.offsets_px.astype(np.float64)
        jacobian = patches.jacobian.reshape(8, -1)
        prior, pull = self._prior(motion)
        squares = offsets_px[0] ** 2 + offsets_px[1] ** 2
        for kernel_px in kernels_px:
            weighted = jacobian * (weights / (1 + squares / kernel_px**2) ** 2).ravel()
            covariance = inverse(weighted @ jacobian.T + prior)
            change = covariance @ (weighted @ offsets_px.ravel() + pull)
            misses_px = offsets_px - (change @ jacobian).reshape(2, -1)
            squares = misses_px[0] ** 2 + misses_px[1] ** 2
        distances_px = np.sqrt(squares)
        improved = motion + motion @ np.append(change, 0).reshape(3, 3)
        return Alignment(
            improved / improved[2, 2],
            patches,
            readings.visible,
            readings.matched & (distances_px < AGREES_WITHIN_PX),
            distances_px,
            step_px=float(np.sqrt(change @ self._middle_metric @ change)) / patches.pixel,
            doubt_px=float(np.sqrt(np.vdot(covariance, self._middle_metric))) / patches.pixel,
        )

    def distance_px(self, first: Matrix, second: Matrix = IDENTITY) -> float:
        """How far apart two motions put the picture's middle, at the finest level."""
        return mean_distance(inverse(first), inverse(second), self._middle) / self.finest.pixel

    def departure(self, motion: Matrix) -> float:
        """How far `motion` is from any turn."""
        return float(np.linalg.norm(departures(motion, self._focal or likeliest_focal(motion))))

    def _prior(self, motion: Matrix) -> tuple[Floats, Floats]:
        """The normal equations that draw a motion towards a turn."""
        focal = self._focal or likeliest_focal(motion @ self._from_origin)
        values = departures(motion @ _NUDGED @ self._from_origin, focal) / DEPARTURE_STD
        slopes = (values[1:] - values[0]) / _NUDGE
        return slopes @ slopes.T + DAMPING, -slopes @ values[0]
