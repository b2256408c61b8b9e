"""Tells a frozen camera from a codec, which repeats a still scene exactly."""

import math
from collections.abc import Sequence

import numpy as np

from movie_ros.core.environment import Frame, Vector
from movie_ros.core.specs import Channel

# A move this large shows in any picture that a policy could work from.
VISIBLE_M = 0.02
VISIBLE_OTHERWISE = 0.15
CODEC_DELAY_S = 0.1  # beyond the camera's own


class FreezeWatch:
    def __init__(self, channels: Sequence[Channel], delay_s: float, *, repeats: bool) -> None:
        """Where the source `repeats`, a picture is frozen only if it has missed a move of the robot."""
        self._repeats = repeats
        self._delay_ns = round(1e9 * (delay_s + CODEC_DELAY_S))
        self._visible = np.array([VISIBLE_M if channel.unit == "m" else VISIBLE_OTHERWISE for channel in channels])
        self._state_at_change: Vector | None = None
        self._moved_at_ns = math.inf
        self._last_frame: Frame | None = None

    def note_state(self, state: Vector, now_ns: int) -> None:
        if self._state_at_change is None:
            self._state_at_change = state
        elif (np.abs(state - self._state_at_change) > self._visible).any():
            self._moved_at_ns = min(self._moved_at_ns, now_ns)

    def fault(self, frame: Frame, now_ns: int) -> str | None:
        repeated = self._last_frame is not None and np.array_equal(frame, self._last_frame)
        self._last_frame = frame
        if not repeated:
            self._state_at_change = None
            self._moved_at_ns = math.inf
            return None
        if not self._repeats:
            return (
                "The picture is frozen or blank: a working sensor never repeats itself exactly. "
                "If it has been through a video codec, set camera.repeats to true."
            )
        if now_ns > self._moved_at_ns + self._delay_ns:
            return "The picture is frozen: the robot has moved, and the picture has not changed."
        return None
