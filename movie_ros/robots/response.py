"""Measures how an arm answers a velocity: with what share of it, and how late.

MoveIt Servo gives only a part of the speed that it is sent. Humble's builds each target on the measured place, and
both releases filter the target, so the part depends on the set-up and has to be measured.
"""

import math

import numpy as np

from movie_ros.robots.limiter import Coordinates

LAGS_S = np.linspace(0, 0.3, 16)
STEP_S = 0.1  # each sample is the travel over this long
MEMORY_S = 0.6
MIN_TRAVEL_M = 0.004  # seen, before the fit is believed
MIN_SHARE = 0.08  # an arm that shows less than this is not answering at all
# As shares of the squared motion.
MAX_MISFIT = 0.3
EQUAL_MISFIT = 0.02
TELLING_MISFIT = 0.1
FULL_GAIN = 0.85  # needs no boost
BOOST_RISE_S = 0.12  # by a factor of e
# Of motion. The first fits are too high on purpose, and one that is too high later must not slow the arm for good.
PROVEN_AFTER_S = MEMORY_S
PROVEN_MEMORY_S = 120.0
PROVEN_SHARE = 0.95  # the highest of many fits is a little over the true gain


class Response:
    """A least-squares fit of the measured travel to the sent travel, for each of `LAGS_S`."""

    def __init__(self, max_boost: float) -> None:
        self._max_boost = max_boost
        self._sent_squared = np.zeros_like(LAGS_S)
        self._product = np.zeros_like(LAGS_S)
        self._moved_squared = 0.0
        self._travel_m = 0.0
        self._fitted_s = 0.0
        self._proven_gain = 0.0
        self.gain: float | None = None
        self.lag_s: float | None = None
        self.boost = 1.0  # what a velocity is multiplied by, so that the arm really moves at it
        self.boost_rising = False

    def add(self, moved_m: Coordinates, sent_m: Coordinates, elapsed_s: float) -> None:
        """`moved_m` is over the last `STEP_S`, and each row of `sent_m` is for as long, one of `LAGS_S` earlier."""
        sent_lengths_m = np.linalg.norm(sent_m, axis=1)
        moved_length_m = float(np.linalg.norm(moved_m))
        idle = sent_lengths_m.max() < MIN_TRAVEL_M / 4
        if idle or moved_length_m < MIN_SHARE * sent_lengths_m.min():
            return
        kept = math.exp(-elapsed_s / MEMORY_S)
        self._sent_squared = kept * self._sent_squared + elapsed_s * sent_lengths_m**2
        self._product = kept * self._product + elapsed_s * (sent_m @ moved_m)
        self._moved_squared = kept * self._moved_squared + elapsed_s * moved_length_m**2
        self._travel_m += moved_length_m * elapsed_s / STEP_S
        if self._travel_m > MIN_TRAVEL_M:
            self._fit(elapsed_s)

    def _fit(self, elapsed_s: float) -> None:
        gains = np.maximum(self._product, 0) / np.maximum(self._sent_squared, 1e-18)
        misfits = 1 - gains * self._product / self._moved_squared
        if misfits.min() > MAX_MISFIT:
            return
        if misfits.max() - misfits.min() > TELLING_MISFIT:  # at a steady speed every lag fits alike
            self.lag_s = float(LAGS_S[misfits.argmin()])
        # A late arm looks like a slow one at first. Of the fits that are as good, the highest gain is the safe one.
        self.gain = float(gains[misfits < misfits.min() + EQUAL_MISFIT].max())
        self._follow(self.gain, elapsed_s)

    def _follow(self, gain: float, elapsed_s: float) -> None:
        """A controller that is held up looks weak. More boost would be too much once it runs freely again."""
        self._fitted_s += elapsed_s
        if self._fitted_s > PROVEN_AFTER_S:
            self._proven_gain = max(gain, self._proven_gain * math.exp(-elapsed_s / PROVEN_MEMORY_S))
            gain = max(gain, PROVEN_SHARE * self._proven_gain)
        needed = 1.0 if gain > FULL_GAIN else min(1 / gain, self._max_boost)
        self.boost = min(needed, self.boost * math.exp(elapsed_s / BOOST_RISE_S))
        self.boost_rising = self.boost < needed
