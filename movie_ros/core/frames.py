"""Frame stacks, and the gaps in stamps that clear them."""

from collections import deque

import numpy as np

from movie_ros.core.environment import Frame

RESET_GAP_PERIODS = 4  # from an episode's last frame to the next one's first: three are skipped
BOUNDARY_PERIODS = 2.5  # any step of three periods, allowing for jitter


class FrameStack:
    def __init__(self, size: int, period_ns: int) -> None:
        self._frames: deque[Frame] = deque(maxlen=size)
        self._size = size
        self._period_ns = period_ns
        self.stamp_ns: int | None = None

    def push(self, stamp_ns: int, frame: Frame) -> bool:
        """Add a frame. True if it follows a boundary: a gap, or time running backwards."""
        boundary = self.stamp_ns is None or not 0 < stamp_ns - self.stamp_ns < BOUNDARY_PERIODS * self._period_ns
        self._frames.extend([frame] * (self._size if boundary else 1))
        self.stamp_ns = stamp_ns
        return boundary

    def stacked(self) -> Frame:
        """(stack, height, width, 3), oldest first."""
        return np.stack(self._frames)
