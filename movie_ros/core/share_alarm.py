"""Says when too many of the latest steps went wrong."""

from collections import deque

RECENT_STEPS = 50
FEWEST_STEPS = 5  # the first step or two after a start are often late
# Apart, so that a share near the limit does not raise and clear the alarm at every step.
RAISE_ABOVE = 0.25
CLEAR_BELOW = 0.15


class ShareAlarm:
    def __init__(self) -> None:
        self._faulty: deque[bool] = deque(maxlen=RECENT_STEPS)
        self.share: float | None = None  # of the recent steps that were faulty, while the alarm is raised

    def add(self, *, faulty: bool) -> None:
        self._faulty.append(faulty)
        share = sum(self._faulty) / len(self._faulty)
        limit = RAISE_ABOVE if self.share is None else CLEAR_BELOW
        raised = len(self._faulty) >= FEWEST_STEPS and share > limit
        self.share = round(share, 2) if raised else None
