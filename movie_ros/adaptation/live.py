"""`live`: trainees learn a warp online, a search finds them far-away views, and a guard publishes the winner.

Each transition in which the robot moves ends a span. Every `HELD_OUT_SPANS` spans are first a trial for the guard,
and then join the buffer that the trainees learn from.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np
import torch

from movie_ros.adaptation.buffer import Batch, Span, SpanCutter
from movie_ros.adaptation.candidate import Candidate
from movie_ros.adaptation.guard import LOST_ABOVE, Guard
from movie_ros.adaptation.handover import Handover
from movie_ros.adaptation.live_states import Signs, next_status
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.mirroring import MirrorTrial
from movie_ros.adaptation.monitor import same_view_px
from movie_ros.adaptation.motion import shows_motion
from movie_ros.adaptation.pacing import Pacing
from movie_ros.adaptation.pictures import picture_fault, remounting_advice
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.strategies import strategy_for
from movie_ros.adaptation.trainer import CandidateTrainer
from movie_ros.core.pairing import Transition
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model

HELD_OUT_SPANS = 8  # in a trial: a third of a second at 25 Hz
GIVE_UP_AFTER_SEARCHES = 4  # the first ones after a knock have few spans to judge by
REMEMBERED_TRIALS = 4  # a sweeping camera looks still for a trial or so at each end of its path
MOVING_CAMERA = "The camera is moving, and this model cannot follow it. Fix the camera, or run `movie-ros prepare`."


class Live(Method):
    def __init__(self, model: Model, settings: LiveSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self._device = device
        self._action_spec = model.config.action
        self._same_view_px = same_view_px(model.config.observation.width_px)

        self._strategy = strategy_for(model, settings, device)
        self._trainer = CandidateTrainer(self._strategy, settings, rng, device)
        self._guard = Guard(self._strategy.objective, list(self._trainer.originals.values()))
        self._mirror_trial = MirrorTrial(self._strategy.objective, self._trainer.originals["fixed"].eyes)
        self._pacing = Pacing(settings.updates_per_step, HELD_OUT_SPANS)
        self._handover = Handover(self._same_view_px)

        self._cutter = SpanCutter(self._strategy.span_steps)
        self._held_out: deque[Span] = deque(maxlen=HELD_OUT_SPANS)
        self._camera_moved: deque[bool] = deque(maxlen=REMEMBERED_TRIALS)
        self._tried_shifts_px: deque[float] = deque([0.0], maxlen=REMEMBERED_TRIALS)
        self._failed_searches = 0
        self._remount_advice: str | None = None
        self._work = self._search_and_descend()
        self.state = "waiting"
        self.propose(self._guard.incumbent.eyes)

    def observe(self, transition: Transition) -> int:
        moving = shows_motion([transition], self._action_spec)
        self._pacing.note_step(moving=moving)
        if fault := picture_fault(transition, moving):
            self._enter_state(Signs(pause_reason=fault))
            return 0

        if self._handover.changed(self._undone_px()):
            self._restart_warp()

        span = self._cutter.add(transition)
        if span and shows_motion(span, self._action_spec):
            self._held_out.append(span)
        if len(self._held_out) == HELD_OUT_SPANS and self._pacing.trial_allowed:
            self._camera_moved.append(self._strategy.cannot_follow(self._held_out))
            if not any(self._camera_moved):
                self._hold_trial()
            self._held_out.clear()

        if any(self._camera_moved):
            self._enter_state(Signs(pause_reason=MOVING_CAMERA))
            return 0
        self._enter_state(self._signs())
        return self._pacing.grant(needed=bool(self._trainer.buffer) and not self._guard.settled)

    def update(self) -> None:
        self._pacing.note_update()
        next(self._work)

    def resume_from(self, eyes: Eyes) -> bool:
        trainable = self._strategy.taken_up(eyes)
        if trainable is None:
            return False
        candidate = Candidate(trainable)
        candidate.eyes.to(self._device)
        self._guard.install(candidate)
        self._trainer.carry_on_from(candidate)
        self.propose(candidate.eyes)
        return True

    def _undone_px(self) -> float | None:
        """The shift that a corrector vouches to have undone. In 3D every view gives one picture, even in motion."""
        if not (self.correction and self.correction.confirmed):
            return None
        return 0.0 if self.correction.in_3d else self.view_shift_px

    def _search_and_descend(self) -> Iterator[None]:
        """Behind a corrector the view is known, so nothing far away is tried and no search fails."""
        while True:
            yield from self._trainer.search(self._guard.incumbent.stn.start, far=not self._handover.corrected)
            if self._guard.incumbent.loss > LOST_ABOVE and not self._handover.corrected:
                self._failed_searches += 1
            yield from self._trainer.descend()

    def _hold_trial(self) -> None:
        guard = self._guard
        published = guard.incumbent
        held_out = Batch.of(self._held_out, self._device)
        trainees = list(self._trainer.trainees.values())
        in_3d = bool(self.correction and self.correction.in_3d)
        jumped = guard.judge(held_out, trainees, corrected=self._handover.corrected, in_3d=in_3d)
        replaced = guard.incumbent is not published
        if replaced:
            self.propose(guard.incumbent.eyes)
        self.loss = guard.incumbent.loss
        self.rollbacks = guard.rollbacks

        self._pacing.note_trial(eventful=jumped or replaced)
        self._mirror_trial.hold(held_out, guard.incumbent.loss)
        self._tried_shifts_px.append(self.view_shift_px or 0.0)
        if jumped:
            self._forget_view()
        if guard.incumbent.loss < LOST_ABOVE:
            self._failed_searches = 0
        self._trainer.buffer.extend(self._held_out)
        if self._failed_searches >= GIVE_UP_AFTER_SEARCHES:
            self._remount_advice = remounting_advice(list(self._trainer.buffer)[::HELD_OUT_SPANS])

    def _restart_warp(self) -> None:
        """The corrector has found or lost the view. What the encoder learned may still hold, but no warp does."""
        candidate = Candidate(self._guard.incumbent.eyes)
        candidate.restart_warp(torch.eye(3), "fixed" if self._handover.corrected else "following")
        self._guard.try_out(candidate)
        self._trainer.carry_on_from(candidate)
        self._held_out.clear()
        self._camera_moved.clear()
        self._forget_view()
        self.propose(candidate.eyes)

    def _forget_view(self) -> None:
        """What was seen before a change of view would mislead, so learning begins again with a search."""
        self._trainer.buffer.clear()
        self._work = self._search_and_descend()
        self._failed_searches = 0

    def _signs(self) -> Signs:
        incumbent = self._guard.incumbent
        corrected = self._handover.corrected
        shifted = bool(self.view_shifted)
        if not corrected:
            adapted = incumbent not in self._trainer.originals.values()
            shifted = self._strategy.view_shifted(measured=shifted, adapted=adapted)
        return Signs(
            mirror_advice=self._mirror_trial.advice,
            remount_advice=self._remount_advice if self._failed_searches >= GIVE_UP_AFTER_SEARCHES else None,
            corrected=corrected,
            shifted=shifted,
            at_home=self.view_shifted is False,
            view_untried=self._view_is_untried(),
            trials=incumbent.trials,
            high_loss=incumbent.loss > self._strategy.recovering_above,
            idle=self._pacing.idle,
        )

    def _enter_state(self, signs: Signs) -> None:
        status = next_status(signs)
        self.state = status.state
        self.reason = status.reason
        self.unfamiliar_scene = status.unfamiliar_scene

    def _view_is_untried(self) -> bool:
        """A low loss says nothing of a camera that has moved since, as one does that is knocked between jobs."""
        if self.view_shift_px is None:
            return False
        least_px = min(self._tried_shifts_px)
        most_px = max(self._tried_shifts_px)
        familiar = least_px - self._same_view_px <= self.view_shift_px <= most_px + self._same_view_px
        tried_only_at_home = most_px <= self._same_view_px
        return not familiar and (self._pacing.idle or tried_only_at_home)
