"""The weights packets that an operator can go back to."""

import math
from collections import deque

from movie_ros.core.errors import ControlError
from movie_ros.model.weights import Packet

KEPT_VERSIONS = 10  # a packet may be megabytes
KEPT_APART_TRANSITIONS = 25  # so that a method that publishes at every step can still go back some way


class VersionHistory:
    def __init__(self) -> None:
        self.newest: bytes | None = None
        self._earlier: deque[bytes] = deque(maxlen=KEPT_VERSIONS)
        self._given_up: deque[bytes] = deque(maxlen=KEPT_VERSIONS)  # by a rollback or a reset
        self._kept_at_transitions = -math.inf

    @property
    def can_undo(self) -> bool:
        return bool(self._given_up)

    def keep_newest_if_due(self, transitions: int) -> None:
        """Before learning replaces it. `transitions` is how many the learner has seen."""
        if self.newest and transitions - self._kept_at_transitions >= KEPT_APART_TRANSITIONS:
            self._earlier.append(self.newest)
            self._kept_at_transitions = transitions

    def reset(self) -> None:
        """Both `roll_back` and `undo` then return to the newest packet."""
        self._keep_newest()
        self._give_up_newest()

    def roll_back(self) -> bytes:
        """The last kept packet that had not diverged."""
        while self._earlier:
            content = self._earlier.pop()
            if Packet.from_bytes(content).finite:
                self._give_up_newest()
                return content
        raise ControlError("There are no earlier weights to go back to. Reset returns to the model as trained.")

    def undo(self) -> bytes:
        """The packet that the last rollback or reset gave up."""
        if not self._given_up:
            raise ControlError("There is no rollback or reset to undo.")
        self._keep_newest()
        return self._given_up.pop()

    def _keep_newest(self) -> None:
        if self.newest:
            self._earlier.append(self.newest)
        self._kept_at_transitions = -math.inf

    def _give_up_newest(self) -> None:
        if self.newest and Packet.from_bytes(self.newest).finite:
            self._given_up.append(self.newest)
        self._kept_at_transitions = -math.inf
