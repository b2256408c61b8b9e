"""Turns a robot's readings, at whatever rate they come, into the states and actions that adaptation pairs."""

from collections.abc import Sequence

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.driver import Reading

MAX_GAP_S = 0.25  # across which the robot is taken to have moved evenly
Stamped = list[tuple[float, Vector]]  # on the monotonic clock


class Feed:
    """Pairing needs a state within half a period of each frame, so a slow driver's are interpolated."""

    def __init__(self, state_names: Sequence[str], action_size: int, step_s: float) -> None:
        self._names = state_names
        self._step_s = step_s
        self._unknown = np.full(action_size, np.nan, np.float32)
        self._state = np.zeros(len(state_names), np.float32)
        self._state_s = self._action_s = -np.inf

    def states(self, reading: Reading) -> Stamped:
        """Those since the last call."""
        start_s = self._state_s
        start = self._state
        end_s = reading.at_s
        if end_s <= start_s:
            return []
        self._state_s = end_s
        self._state = np.array([reading.channels[name] for name in self._names], np.float32)
        between = [
            (time_s, start + (self._state - start) * np.float32((time_s - start_s) / (end_s - start_s)))
            for time_s in self._times_between_s(start_s, end_s)
        ]
        return [*between, (end_s, self._state)]

    def actions(self, action: Vector | None, start_s: float, end_s: float) -> Stamped:
        """The action that was applied between two times, stamped on the steps between them."""
        if start_s <= self._action_s:
            return []
        self._action_s = start_s
        known = self._unknown if action is None or end_s - start_s > MAX_GAP_S else action
        return [(time_s, known) for time_s in (start_s, *self._times_between_s(start_s, end_s))]

    def _times_between_s(self, start_s: float, end_s: float) -> list[float]:
        if end_s - start_s > MAX_GAP_S:
            return []
        steps = max(round((end_s - start_s) / self._step_s), 1)
        return [start_s + (end_s - start_s) * step / steps for step in range(1, steps)]
