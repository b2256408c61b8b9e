"""Notices joints that are commanded and do not move."""

from collections.abc import Sequence

import numpy as np

from movie_ros.robots.limiter import Coordinates

# In radians or metres, and at most these shares of a joint's range.
OFF_TARGET = 0.2
OFF_TARGET_SHARE = 0.3
MOVED = 0.01  # more than an encoder's noise, in the joint's unit
MOVED_SHARE = 0.02  # of its range, for a joint too short for that
SENT_ON = 0.02
FROZEN_JOINTS = 3
STUCK_S = 0.5


class JointTracking:
    """A grasp stops a finger short of its target, so a joint may stay behind in the direction that it last moved in.

    It is a fault when a whole controller stands still although one of its joints has no such reason, or when every
    position repeats to the last bit while several targets move on.
    """

    def __init__(self, topics: Sequence[str], ranges: Coordinates, timeout_s: float) -> None:
        self._groups = {topic: np.array(topics) == topic for topic in topics}
        self._off_target = np.minimum(OFF_TARGET, OFF_TARGET_SHARE * ranges)
        self._moved = np.minimum(MOVED, MOVED_SHARE * ranges)
        self._timeout_s = timeout_s
        self.begin(np.zeros(len(topics)))

    def begin(self, positions: Coordinates) -> None:
        self._still_at = self._last_positions = self._targets_at_last_change = positions
        self._directions = np.zeros_like(positions)
        self._since_s: dict[str, float] = {}  # when each suspicion began
        self.fault: str | None = None
        self.in_doubt = False

    def observe(self, positions: Coordinates, targets: Coordinates, measured_s: float) -> None:
        travels = positions - self._still_at
        errors = targets - positions
        moved = np.abs(travels) > self._moved
        self._still_at = np.where(moved, positions, self._still_at)
        self._directions = np.where(moved, np.sign(travels), self._directions)
        unexplained = (np.abs(errors) > self._off_target) & (np.sign(errors) != self._directions)
        patience_s = {
            f"The joints of {topic} are commanded but not moving. "
            "Check that its controller is active, and has exactly these joints.": max(STUCK_S, self._timeout_s)
            for topic, members in self._groups.items()
            if unexplained[members].any() and not moved[members].any()
        }
        if not np.array_equal(positions, self._last_positions):
            self._last_positions = positions
            self._targets_at_last_change = targets
        elif np.count_nonzero(np.abs(targets - self._targets_at_last_change) > SENT_ON) >= FROZEN_JOINTS:
            frozen = "The joints are commanded but not moving. Check their controllers, and that their states are live."
            patience_s[frozen] = 0.8 * self._timeout_s
        self._since_s = {text: self._since_s.get(text, measured_s) for text in patience_s}
        lasted_s = {text: measured_s - since_s for text, since_s in self._since_s.items()}
        self.in_doubt = any(time_s > self._timeout_s / 2 for time_s in lasted_s.values())
        self.fault = next((text for text, time_s in lasted_s.items() if time_s > patience_s[text]), None)
