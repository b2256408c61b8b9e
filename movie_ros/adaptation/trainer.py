"""Improves `live`'s trainees: by gradient steps, and by a search that restarts them from far-away views.

Both are generators that yield after about one gradient step's work, so that the learner can spread them out.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, SpanBuffer
from movie_ros.adaptation.candidate import Candidate, Trainee, WarpMode
from movie_ros.adaptation.guard import LOST_ABOVE
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.strategies import Strategy

UPDATES_BETWEEN_SEARCHES = 40  # more work than a whole search, so that most of the time goes to gradients
RESTART_RATIO = 0.7  # a trainee keeps what it has learned unless a fresh start is this much better


class CandidateTrainer:
    def __init__(self, strategy: Strategy, settings: LiveSettings, rng: np.random.Generator, device: str) -> None:
        self._strategy = strategy
        self._objective = strategy.objective
        self._settings = settings
        self._rng = rng
        self._device = device
        self.buffer = SpanBuffer(settings.buffer)
        self.originals = {mode: Candidate(strategy.initial_eyes) for mode in strategy.warp_modes}
        for mode, original in self.originals.items():
            original.restart_warp(torch.eye(3), mode)
        self.trainees = {mode: Trainee(original.eyes, settings) for mode, original in self.originals.items()}
        self._fresh = Candidate(strategy.initial_eyes)  # the original encoder, behind each warp that a search tries

    def carry_on_from(self, candidate: Candidate) -> None:
        """Replaces the trainee of its warp mode."""
        self.trainees[candidate.warp_mode] = Trainee(candidate.eyes, self._settings)

    def descend(self) -> Iterator[None]:
        """Small steps, for each trainee in turn."""
        modes = self._strategy.warp_modes
        for update in range(UPDATES_BETWEEN_SEARCHES):
            trainee = self.trainees[modes[update % len(modes)]]
            self._strategy.improve(trainee, self._sample())
            yield

    def search(self, published_start: Tensor, *, far: bool) -> Iterator[None]:
        """Restart each trainee that a fresh warp beats, which also rescues one that has diverged.

        Args:
            published_start: (3, 3), the homography that the published eyes started from. It is tried first.
            far: whether to try the strategy's far-away views too, if every trainee is lost.
        """
        strategy = self._strategy
        batch = self._sample()
        losses = {mode: self._objective.score(trainee.eyes, batch).loss for mode, trainee in self.trainees.items()}
        yield

        guesses = [published_start]
        if far and self._settings.search and min(losses.values()) > LOST_ABOVE:
            guesses.extend(strategy.starts)
        best_loss = math.inf
        best_start = published_start
        for guess in guesses:
            start = strategy.refined(guess, batch)
            self._fresh.restart_warp(start, strategy.warp_modes[0])
            loss = self._objective.score(self._fresh.eyes, batch).loss
            if loss < best_loss:
                best_loss = loss
                best_start = start
            yield
            if strategy.ends_search(best_loss):
                break

        for mode in strategy.warp_modes:
            self._restart_if_better(mode, strategy.refined(best_start, batch), batch, losses[mode])
            yield

    def _restart_if_better(self, mode: WarpMode, start: Tensor, batch: Batch, current_loss: float) -> None:
        self._fresh.restart_warp(start, mode)
        if self._objective.score(self._fresh.eyes, batch).loss < RESTART_RATIO * current_loss:
            self.carry_on_from(self._fresh)

    def _sample(self) -> Batch:
        return Batch.of(self.buffer.sample(self._settings.batch, self._rng), self._device)
