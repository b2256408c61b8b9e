"""Decides which eyes the policy gets. Losses are in multiples of the training view's.

A trial scores every candidate on new spans, before anything has learned from them. The thresholds were tuned in
simulation, and each comment says what its value trades.
"""

from collections.abc import Sequence

from movie_ros.adaptation.buffer import Batch
from movie_ros.adaptation.candidate import Candidate
from movie_ros.adaptation.objective import Objective

SETTLE_BELOW = 1.6  # learning rests here: so near the training view's loss, it would only fit noise
WAKE_ABOVE = 2.2  # the gap to SETTLE_BELOW keeps one noisy trial from waking it
LOST_ABOVE = 5.0  # eyes this bad do not read the scene, and a lower loss among them says little about the view
JUMP_RATIO = 2.5  # one trial this much worse than the running loss is a new view, not noise
WIN_RATIO = 0.85  # a swap changes what a moving robot sees, so a near tie stays with the incumbent
CLEAR_WIN_RATIO = 0.5  # asked of a candidate that is lost or has had few trials
MIN_TRIALS = 3  # one lucky batch must not decide, and each further trial delays a recovery by eight steps


class Guard:
    """Holds the incumbent, which is published, and two kinds of fallback: the last good eyes and the originals."""

    def __init__(self, objective: Objective, originals: Sequence[Candidate]) -> None:
        self._objective = objective
        self._originals = list(originals)
        self._last_good = originals[0]
        self.incumbent = originals[0]
        self.settled = False  # the incumbent is about as good as on the training view
        self.rollbacks = 0  # wins of a fallback

    def install(self, candidate: Candidate) -> None:
        """Take eyes from elsewhere as the published and last good ones."""
        self.incumbent = candidate
        self._last_good = candidate

    def try_out(self, candidate: Candidate) -> None:
        """Publish eyes for a new picture before any trial of it. The last good ones can still win their place back."""
        self.incumbent = candidate
        self.settled = False
        for fallback in (self._last_good, *self._originals):
            fallback.forget_scores()

    def judge(
        self, held_out: Batch, trainees: Sequence[Candidate], *, corrected: bool = False, in_3d: bool = False
    ) -> bool:
        """Hold one trial, and perhaps change the incumbent.

        If the frames are `corrected`, a candidate that warps them anew must not be lost. Among lost ones, as with new
        objects on the table, the loss says less about the view than the corrector does. If they are corrected `in_3d`,
        a trainee must win clearly: the geometry is then usually right, and a narrow win only fits the picture's seams.

        Returns whether the incumbent's loss has just jumped, as it does when the camera is knocked.
        """
        fallbacks = [one for one in dict.fromkeys([self._last_good, *self._originals]) if one is not self.incumbent]
        challengers = [*fallbacks, *trainees]
        jumped = self._score_incumbent(held_out)
        if jumped or self.settled:  # their scores are of an earlier view
            for challenger in challengers:
                challenger.forget_scores()
        if self.settled and self.incumbent.loss < WAKE_ABOVE:
            return jumped

        for challenger in challengers:
            challenger.add_score(self._objective.score(challenger.eyes, held_out))
        if corrected:
            challengers = [one for one in challengers if one.only_refines or one.loss < LOST_ABOVE]
        if corrected and in_3d:
            clear_loss = CLEAR_WIN_RATIO * self.incumbent.loss
            challengers = [
                one for one in challengers if one.loss < clear_loss or (one in fallbacks and one.only_refines)
            ]
        winner = min(filter(self._beats_incumbent, challengers), key=lambda one: one.loss, default=None)
        winner = winner or self._way_back()
        if winner and winner in fallbacks:
            self.incumbent = winner
            self.rollbacks += 1
        elif winner:
            self.incumbent = winner.snapshot()

        proven = self.incumbent.trials >= MIN_TRIALS
        self.settled = proven and self.incumbent.loss < SETTLE_BELOW
        if proven and self.incumbent.loss < LOST_ABOVE:
            self._last_good = self.incumbent
        return jumped

    def _way_back(self) -> Candidate | None:
        """Lost eyes that no longer clearly beat the originals have no claim to their place, though all are lost."""
        incumbent = self.incumbent
        original = min(self._originals, key=lambda one: one.loss)
        if incumbent in self._originals or min(incumbent.trials, original.trials) < MIN_TRIALS:
            return None
        return original if incumbent.loss > max(LOST_ABOVE, CLEAR_WIN_RATIO * original.loss) else None

    def _score_incumbent(self, held_out: Batch) -> bool:
        """Returns whether its loss jumped."""
        incumbent = self.incumbent
        score = self._objective.score(incumbent.eyes, held_out)
        jumped = incumbent.trials > 0 and score.loss > max(LOST_ABOVE, JUMP_RATIO * incumbent.loss)
        if jumped:
            incumbent.forget_scores()
        incumbent.add_score(score)
        return jumped

    def _beats_incumbent(self, challenger: Candidate) -> bool:
        if challenger.error_per_motion >= 1:  # collapsed
            return False
        proven = challenger.trials >= MIN_TRIALS
        reads_scene = challenger.loss < LOST_ABOVE
        if proven and reads_scene:
            return challenger.loss < WIN_RATIO * self.incumbent.loss
        # When all are lost, as behind an occluder, a narrow win is luck.
        return (proven or reads_scene) and challenger.loss < CLEAR_WIN_RATIO * self.incumbent.loss
