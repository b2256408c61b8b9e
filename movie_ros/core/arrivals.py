"""How often and how late the messages of one topic come."""

import statistics
from collections import deque
from typing import Literal

from pydantic import BaseModel, Field

RATE_MESSAGES = 200
LAG_MESSAGES = 16
RATE_WINDOW_S = 1.0
MIN_RATE_MESSAGES = 4  # fewer give a burst's rate, not the topic's
BELIEVED_LAG_S = 0.1  # a steady lag above this may as well be two clocks that disagree
BELIEVED_JITTER_S = 1.0


class TopicReport(BaseModel):
    topic: str = Field(description="Its full name.")
    role: Literal["reads", "commands"] = Field(description="What the reporting node does with it.")
    publishers: list[str] = Field(description="The nodes that publish it, other than the reporting one.")
    rate_hz: float | None = Field(default=None, description="Over the last second.")
    age_s: float | None = Field(default=None, description="Since the newest message arrived.")
    lag_s: float | None = Field(default=None, description="From a message's stamp to its arrival; the median.")
    problem: str | None = Field(default=None, description="Why the topic cannot be trusted.")
    warning: str | None = Field(default=None, description="How it is slow or late.")


class Arrivals:
    """It is handed the time, on the monotonic clock."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=RATE_MESSAGES)
        self._lags_s: deque[float] = deque(maxlen=LAG_MESSAGES)

    def note(self, now_s: float, lag_s: float | None = None) -> float:
        """Returns when the message's content was measured. Stamps on any clock serve to undo a wait in a queue."""
        self._times_s.append(now_s)
        while len(self._times_s) > MIN_RATE_MESSAGES and now_s - self._times_s[0] > RATE_WINDOW_S:
            self._times_s.popleft()
        if lag_s is None:
            return now_s
        self._lags_s.append(lag_s)
        steady_s = min(self._lags_s)
        waited_s = lag_s - steady_s
        if waited_s > BELIEVED_JITTER_S:
            return now_s
        return now_s - waited_s - (steady_s if 0 < steady_s < BELIEVED_LAG_S else 0.0)

    def age_s(self, now_s: float) -> float | None:
        return now_s - self._times_s[-1] if self._times_s else None

    @property
    def rate_hz(self) -> float | None:
        span_s = self._times_s[-1] - self._times_s[0] if len(self._times_s) >= MIN_RATE_MESSAGES else 0.0
        return (len(self._times_s) - 1) / span_s if span_s else None

    @property
    def lag_s(self) -> float | None:
        return statistics.median(self._lags_s) if self._lags_s else None
