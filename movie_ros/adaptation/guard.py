"""Decides which eyes the policy gets. Losses are in multiples of the training view's."""

from collections.abc import Sequence

from movie_ros.adaptation.buffer import Batch
from movie_ros.adaptation.objective import Objective
from movie_ros.adaptation.rival import Rival

SETTLE_BELOW, WAKE_ABOVE = 1.6, 2.2
LOST_ABOVE = 5.0
JUMP_RATIO = 2.5
WIN_RATIO, ROUT_RATIO = 0.85, 0.5
MIN_TRIALS = 3


class Guard:
    """Holds the published eyes, the last good ones and the originals, and tries students against them."""

    def __init__(self, objective: Objective, originals: Sequence[Rival]) -> None:
        self._objective, self._originals = objective, list(originals)
        self.incumbent = self._last_good = originals[0]
        self.settled = False  # the incumbent is about as good as on the training view
        self.rollbacks = 0

    def install(self, rival: Rival) -> None:
        """Take eyes from elsewhere as the published and last good ones."""
        self.incumbent = self._last_good = rival

    def judge(self, held_out: Batch, students: Sequence[Rival]) -> bool:
        """Score the rivals on spans that none has learned from, and perhaps change the incumbent.

        Returns whether the incumbent's loss has just jumped, as it does when the camera is knocked.
        """
        incumbent = self.incumbent
        fallbacks = [rival for rival in dict.fromkeys([self._last_good, *self._originals]) if rival is not incumbent]
        challengers = [*fallbacks, *students]
        verdict = self._objective.verdict(incumbent.eyes, held_out)
        jumped = incumbent.trials > 0 and verdict.loss > max(LOST_ABOVE, JUMP_RATIO * incumbent.loss)
        if jumped:
            incumbent.forget()
        incumbent.note(verdict)
        if jumped or self.settled:
            for rival in challengers:
                rival.forget()
        if self.settled and incumbent.loss < WAKE_ABOVE:
            return jumped

        for rival in challengers:
            rival.note(self._objective.verdict(rival.eyes, held_out))
        if winners := [rival for rival in challengers if self._beats_incumbent(rival)]:
            winner = min(winners, key=lambda rival: rival.loss)
            self.rollbacks += winner in fallbacks
            self.incumbent = winner if winner in fallbacks else winner.frozen()
        if self.incumbent.trials >= MIN_TRIALS:
            self.settled = self.incumbent.loss < SETTLE_BELOW
            if self.incumbent.loss < LOST_ABOVE:
                self._last_good = self.incumbent
        else:
            self.settled = False
        return jumped

    def _beats_incumbent(self, rival: Rival) -> bool:
        if rival.error_per_motion >= 1:
            return False
        # When all are lost, as behind an occluder, a narrow win is luck.
        proven, found = rival.trials >= MIN_TRIALS, rival.loss < LOST_ABOVE
        if proven and found:
            return rival.loss < WIN_RATIO * self.incumbent.loss
        return (proven or found) and rival.loss < ROUT_RATIO * self.incumbent.loss
