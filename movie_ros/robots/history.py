"""A vector over the last few seconds."""

import numpy as np
from numpy.typing import ArrayLike

from movie_ros.robots.limiter import Coordinates


class History:
    """Straight between its samples, and level beyond both ends."""

    def __init__(self, kept_s: float, size: int) -> None:
        self._kept_s = kept_s
        self.times_s = np.zeros(0)
        self.values = np.zeros((0, size))

    def add(self, time_s: float, value: ArrayLike) -> None:
        first = max(int(np.searchsorted(self.times_s, time_s - self._kept_s)) - 1, 0)
        self.times_s = np.append(self.times_s[first:], time_s)
        self.values = np.vstack([self.values[first:], value])

    def at(self, times_s: ArrayLike) -> Coordinates:
        """The vector is the last axis."""
        return np.stack([np.interp(np.asarray(times_s), self.times_s, column) for column in self.values.T], -1)

    def change(self, start_s: ArrayLike, end_s: ArrayLike) -> Coordinates:
        return self.at(end_s) - self.at(start_s)
