"""`live`: two students learn online, a search finds them far-away views, and a guard publishes the winner."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, Span, SpanBuffer, SpanCutter
from movie_ros.adaptation.guard import LOST_ABOVE, MIN_TRIALS, SETTLE_BELOW, Guard
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.objective import SPAN_STEPS, Objective, shows_motion
from movie_ros.adaptation.pictures import picture_fault, remounting_advice
from movie_ros.adaptation.rival import Rival, Student
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.core.pairing import Transition
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images

HELD_OUT_SPANS = 8
IDLE_AFTER_STEPS = 25
UPDATES_BETWEEN_SEARCHES = 40
REPLACE_RATIO = 0.7  # a student keeps what it has learned unless a fresh start is this much better
GIVE_UP_AFTER_SEARCHES = 4
# After this many trials with no new winner, only one step in the stride earns updates.
PLATEAU_TRIALS, PLATEAU_STRIDE = 15, 5


def _turns_and_zooms() -> Tensor:
    """Starts for a model without a preparation, which has no better guesses."""
    turns_rad = torch.tensor([0.0, 20, -20, 45, -45, 90, -90, 180]).deg2rad()
    turn_rad, zoom = torch.cartesian_prod(turns_rad, torch.tensor([1.0, 0.8])).T
    cos, sin, zero = zoom * turn_rad.cos(), zoom * turn_rad.sin(), torch.zeros_like(zoom)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).view(-1, 3, 3)


class Live(Method):
    def __init__(self, model: Model, settings: LiveSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self._settings, self._rng, self._device = settings, rng, device
        weights = settings.dynamics_weight, settings.state_weight
        self._objective = Objective(model.world, model.preparation, weights, device)
        preparation = self._objective.preparation
        self._starts = preparation.starts if preparation else _turns_and_zooms().to(device)
        # The penalty keeps still the parts of a warp that the arm's path says nothing about. With no
        # localiser to come close first, gradients have further to go and the search must be choosier.
        self._offset_penalty, self._found_below = (10.0, LOST_ABOVE) if preparation else (1.0, SETTLE_BELOW)

        # Everything comes in two kinds: one whose localiser follows each frame, and one with a fixed warp.
        self._kinds = (True, False) if preparation else (False,)
        eyes = (warm_eyes(model) if preparation else Eyes(model, "homography")).to(device)
        originals = [Rival(eyes) for _ in self._kinds]
        originals[-1].aim(torch.eye(3), follows=False)
        self._guard, self._scout = Guard(self._objective, originals), Rival(eyes)
        self._students = {
            kind: Student(rival.eyes, settings) for kind, rival in zip(self._kinds, originals, strict=True)
        }

        self._cutter, self._buffer = SpanCutter(SPAN_STEPS), SpanBuffer(settings.buffer)
        self._held_out: deque[Span] = deque(maxlen=HELD_OUT_SPANS)
        self._steps = self._idle_steps = self._trials_without_gain = self._failed_searches = 0
        self._granted = self._granted_since_trial = self._updates_since_trial = 0
        self._advice = ""
        self._work = self._work_forever()
        self.state = "waiting"
        self.propose(self._guard.incumbent.eyes)

    def observe(self, transition: Transition) -> int:
        self._steps += 1
        if fault := picture_fault(transition):
            self.state, self.reason = "paused", fault
            return 0
        span = self._cutter.add(transition)
        self._idle_steps = 0 if shows_motion([transition]) else self._idle_steps + 1
        if span and shows_motion(span):
            self._held_out.append(span)
        # On a busy machine trials must not use up all the time and leave none for learning.
        starved = self._granted and self._updates_since_trial < min(self._granted_since_trial, HELD_OUT_SPANS)
        if len(self._held_out) == HELD_OUT_SPANS and not starved:
            self._hold_trial()
        self._describe()
        resting = self._trials_without_gain > PLATEAU_TRIALS and self._steps % PLATEAU_STRIDE
        idle = self._idle_steps > IDLE_AFTER_STEPS
        learning = self._buffer and not (idle or resting or self._guard.settled)
        self._granted = self._settings.updates_per_step if learning else 0
        self._granted_since_trial += self._granted
        return self._granted

    def update(self) -> None:
        self._updates_since_trial += 1
        next(self._work)

    def resume_from(self, eyes: Eyes) -> bool:
        if eyes.layout != self._scout.eyes.layout:
            return False
        rival = Rival(eyes)
        rival.eyes.to(self._device)
        self._guard.install(rival)
        self._students[bool(rival.stn.follows) and True in self._kinds] = Student(rival.eyes, self._settings)
        self.propose(rival.eyes)
        return True

    def _hold_trial(self) -> None:
        guard, published = self._guard, self._guard.incumbent
        jumped = guard.judge(Batch.of(self._held_out, self._device), list(self._students.values()))
        self._trials_without_gain += 1
        if jumped:  # what was seen before is now misleading
            self._buffer.clear()
            self._work = self._work_forever()
        if jumped or guard.incumbent is not published:
            self._trials_without_gain = 0
        if jumped or guard.incumbent.loss < LOST_ABOVE:
            self._failed_searches = 0
        if guard.incumbent is not published:
            self.propose(guard.incumbent.eyes)
        self._buffer.extend(self._held_out)
        if self._failed_searches >= GIVE_UP_AFTER_SEARCHES:
            self._advice = remounting_advice(list(self._buffer)[::HELD_OUT_SPANS])
        self._held_out.clear()
        self._granted_since_trial = self._updates_since_trial = 0
        self.loss, self.rollbacks = guard.incumbent.loss, guard.rollbacks

    def _describe(self) -> None:
        incumbent = self._guard.incumbent
        self.reason = "The arm is idle, so learning is paused." if self._idle_steps > IDLE_AFTER_STEPS else None
        if self._failed_searches >= GIVE_UP_AFTER_SEARCHES and self._advice:
            self.state, self.reason = "unrecoverable", self._advice
        elif incumbent.trials == 0:
            self.state = "waiting"
        elif incumbent.loss > LOST_ABOVE:
            self.state = "recovering"
        elif not self.view_shifted:
            self.state = "steady"
        else:
            self.state = "recovered" if incumbent.trials >= MIN_TRIALS else "recovering"

    def _sample(self) -> Batch:
        return Batch.of(self._buffer.sample(self._settings.batch, self._rng), self._device)

    def _work_forever(self) -> Iterator[None]:
        """Yields after each piece of about one gradient step's cost."""
        while True:
            yield from self._search()
            for update in range(UPDATES_BETWEEN_SEARCHES):
                student = self._students[self._kinds[update % len(self._kinds)]]
                student.descend(self._objective.loss(student.eyes, self._sample()), self._offset_penalty)
                yield

    def _search(self) -> Iterator[None]:
        """Try fresh starts with the original encoder. This also rescues a student that has diverged."""
        panel, follows = self._sample(), self._kinds[0]
        losses = {kind: self._objective.verdict(student.eyes, panel).loss for kind, student in self._students.items()}
        yield
        lost = min(losses.values()) > self._found_below
        starts = [self._guard.incumbent.stn.start, *(self._starts if lost and self._settings.search else [])]
        best_loss, best_start = math.inf, starts[0]
        for guess in starts:
            start = self._located(panel, guess)
            self._scout.aim(start, follows=follows)
            if (loss := self._objective.verdict(self._scout.eyes, panel).loss) < best_loss:
                best_loss, best_start = loss, start
            yield
            if best_loss < self._found_below:
                break
        for kind in self._kinds:
            self._scout.aim(self._located(panel, best_start), follows=kind)
            if self._objective.verdict(self._scout.eyes, panel).loss < REPLACE_RATIO * losses[kind]:
                self._students[kind] = Student(self._scout.eyes, self._settings)
            yield
        self._failed_searches += self._guard.incumbent.loss > LOST_ABOVE

    def _located(self, panel: Batch, guess: Tensor) -> Tensor:
        """Where the localiser goes from `guess` on most of the panel's frames."""
        if not (preparation := self._objective.preparation):
            return guess
        return torch.median(preparation.localiser(to_images(panel.stacks[::2, -1]), guess[None]), 0).values
