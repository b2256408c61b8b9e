"""`live`: students learn online, a search finds them far-away views, and a guard publishes the winner."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from movie_ros.adaptation.buffer import Batch, Span, SpanCutter
from movie_ros.adaptation.guard import LOST_ABOVE, MIN_TRIALS, WAKE_ABOVE, Guard
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.monitor import SHIFTED_ABOVE
from movie_ros.adaptation.objective import SPAN_STEPS, UNPREPARED_SPAN_STEPS, Objective, shows_motion
from movie_ros.adaptation.pacing import Pacing
from movie_ros.adaptation.pictures import camera_moves, picture_fault, remounting_advice
from movie_ros.adaptation.rival import Rival
from movie_ros.adaptation.school import School
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.core.pairing import Transition
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model

HELD_OUT_SPANS = 8
GIVE_UP_AFTER_SEARCHES = 4
# Without a localiser, a warp for a moving camera can lower the loss and still misplace a goal.
MOVING_CAMERA = "The camera is moving, and this model cannot follow it. Fix the camera, or run `movie-ros prepare`."
UNTRIED_VIEW = "The view has changed. The robot must move before anything shows whether it is understood."
STILL_TRIALS = 4


class Live(Method):
    def __init__(self, model: Model, settings: LiveSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self._device, self._action, self._prepared = device, model.config.action, model.preparation is not None
        weights = settings.dynamics_weight, settings.state_weight
        objective = Objective(model.world, model.preparation, weights, device)
        eyes = (warm_eyes(model) if self._prepared else Eyes(model, "fixed")).to(device)
        self._school = School(eyes, objective, settings, rng, device)
        self._guard = Guard(objective, self._school.originals)
        self._pacing = Pacing(settings.updates_per_step, HELD_OUT_SPANS)
        self._cutter = SpanCutter(SPAN_STEPS if self._prepared else UNPREPARED_SPAN_STEPS)
        self._held_out: deque[Span] = deque(maxlen=HELD_OUT_SPANS)
        self._camera_moved: deque[bool] = deque(maxlen=STILL_TRIALS)
        self._tried_shifts_px: deque[float] = deque([0.0], maxlen=STILL_TRIALS)
        self._same_view_px = SHIFTED_ABOVE * model.config.observation.width_px / 2
        self._failed_searches, self._advice = 0, ""
        self._work = self._work_forever()
        self.state = "waiting"
        self.propose(self._guard.incumbent.eyes)

    def observe(self, transition: Transition) -> int:
        moving = shows_motion([transition], self._action)
        self._pacing.note_step(moving=moving)
        if fault := picture_fault(transition, moving):
            self.state, self.reason = "paused", fault
            return 0
        span = self._cutter.add(transition)
        if span and shows_motion(span, self._action):
            self._held_out.append(span)
        if len(self._held_out) == HELD_OUT_SPANS and self._pacing.trial_allowed:
            self._camera_moved.append(not self._prepared and camera_moves(self._held_out))
            if not any(self._camera_moved):
                self._hold_trial()
            self._held_out.clear()
        if any(self._camera_moved):
            self.state, self.reason = "paused", MOVING_CAMERA
            return 0
        self._describe()
        return self._pacing.grant(needed=bool(self._school.buffer) and not self._guard.settled)

    def update(self) -> None:
        self._pacing.note_update()
        next(self._work)

    def resume_from(self, eyes: Eyes) -> bool:
        if eyes.layout != self._guard.incumbent.eyes.layout:
            return False
        rival = Rival(eyes)
        rival.eyes.to(self._device)
        self._guard.install(rival)
        self._school.enrol(rival)
        self.propose(rival.eyes)
        return True

    def _hold_trial(self) -> None:
        guard, published, buffer = self._guard, self._guard.incumbent, self._school.buffer
        jumped = guard.judge(Batch.of(self._held_out, self._device), list(self._school.students.values()))
        self._pacing.note_trial(eventful=jumped or guard.incumbent is not published)
        self._tried_shifts_px.append(self.view_shift_px or 0.0)
        if jumped:  # what was seen before is now misleading
            buffer.clear()
            self._work = self._work_forever()
        if jumped or guard.incumbent.loss < LOST_ABOVE:
            self._failed_searches = 0
        if guard.incumbent is not published:
            self.propose(guard.incumbent.eyes)
        buffer.extend(self._held_out)
        if self._failed_searches >= GIVE_UP_AFTER_SEARCHES:
            self._advice = remounting_advice(list(buffer)[::HELD_OUT_SPANS])
        self.loss, self.rollbacks = guard.incumbent.loss, guard.rollbacks

    def _describe(self) -> None:
        incumbent = self._guard.incumbent
        self.reason = "The robot is idle, so learning is paused." if self._pacing.idle else None
        # Without a view monitor, the only sign of a shift is that other eyes have won.
        shifted = self.view_shifted if self._prepared else incumbent not in self._school.originals
        if self._failed_searches >= GIVE_UP_AFTER_SEARCHES and self._advice:
            self.state, self.reason = "unrecoverable", self._advice
        elif incumbent.trials == 0:
            self.state = "waiting"
        elif incumbent.loss > (LOST_ABOVE if self._prepared else WAKE_ABOVE):
            self.state = "recovering"
        elif not shifted:
            self.state = "steady"
        elif self._view_is_untried():
            self.state, self.reason = "recovering", UNTRIED_VIEW
        else:
            self.state = "recovered" if incumbent.trials >= MIN_TRIALS else "recovering"

    def _view_is_untried(self) -> bool:
        """A low loss says nothing of a camera that has moved since, as one does that is knocked between jobs."""
        if self.view_shift_px is None:
            return False
        tried_px, margin_px = self._tried_shifts_px, self._same_view_px
        familiar = min(tried_px) - margin_px <= self.view_shift_px <= max(tried_px) + margin_px
        return not familiar and (self._pacing.idle or max(tried_px) <= margin_px)

    def _work_forever(self) -> Iterator[None]:
        while True:
            yield from self._school.search(self._guard.incumbent.stn.start)
            self._failed_searches += self._guard.incumbent.loss > LOST_ABOVE
            yield from self._school.study()
