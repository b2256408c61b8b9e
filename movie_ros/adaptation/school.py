"""`live`'s students: their gradient steps, and the search that finds them far-away views."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, SpanBuffer
from movie_ros.adaptation.guard import LOST_ABOVE
from movie_ros.adaptation.objective import Objective
from movie_ros.adaptation.rival import Rival, Student
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.model.eyes import Eyes
from movie_ros.model.layers import to_images
from movie_ros.model.stn import HomographyStn

UPDATES_BETWEEN_SEARCHES = 40
REPLACE_RATIO = 0.7  # a student keeps what it has learned unless a fresh start is this much better


def _turns_and_zooms() -> Tensor:
    """Starts for a model without a preparation, which has no better guesses."""
    turns_rad = torch.tensor([0.0, 20, -20, 45, -45, 90, -90, 180]).deg2rad()
    turn_rad, zoom = torch.cartesian_prod(turns_rad, torch.tensor([1.0, 0.8])).T
    cos, sin, zero = zoom * turn_rad.cos(), zoom * turn_rad.sin(), torch.zeros_like(zoom)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).view(-1, 3, 3)


class School:
    def __init__(
        self, eyes: Eyes, objective: Objective, settings: LiveSettings, rng: np.random.Generator, device: str
    ) -> None:
        self._objective, self._settings, self._rng, self._device = objective, settings, rng, device
        self._preparation = preparation = objective.preparation
        self._starts = preparation.starts if preparation else _turns_and_zooms().to(device)
        # With a preparation there are two kinds of eyes: the localiser follows each frame, or the warp is fixed.
        self._kinds = (True, False) if preparation else (False,)
        self.originals, self._scout = [Rival(eyes) for _ in self._kinds], Rival(eyes)
        self.originals[-1].stn.aim(torch.eye(3), follows=False)
        self.students = {
            kind: Student(rival.eyes, settings) for kind, rival in zip(self._kinds, self.originals, strict=True)
        }
        self.buffer = SpanBuffer(settings.buffer)

    def enrol(self, rival: Rival) -> None:
        follows = isinstance(rival.stn, HomographyStn) and bool(rival.stn.follows)
        self.students[follows] = Student(rival.eyes, self._settings)

    def study(self) -> Iterator[None]:
        """Like `search`, it yields after each piece of about one gradient step's cost."""
        for update in range(UPDATES_BETWEEN_SEARCHES):
            student = self.students[self._kinds[update % len(self._kinds)]]
            student.descend(self._objective.loss(student.eyes, self._sample()))
            yield

    def search(self, published_start: Tensor) -> Iterator[None]:
        """Try fresh starts with the original encoder. This also rescues a student that has diverged."""
        panel, follows = self._sample(), self._kinds[0]
        losses = {kind: self._objective.verdict(student.eyes, panel).loss for kind, student in self.students.items()}
        yield
        lost = min(losses.values()) > LOST_ABOVE
        starts = [published_start, *(self._starts if lost and self._settings.search else [])]
        best_loss, best_start = math.inf, starts[0]
        for guess in starts:
            start = self._located(panel, guess)
            if (loss := self._scouted(panel, start, follows)) < best_loss:
                best_loss, best_start = loss, start
            yield
            # Without a localiser to come close first, a start that is merely not lost is not good enough.
            if self._preparation and best_loss < LOST_ABOVE:
                break
        for kind in self._kinds:
            if self._scouted(panel, self._located(panel, best_start), kind) < REPLACE_RATIO * losses[kind]:
                self.students[kind] = Student(self._scout.eyes, self._settings)
            yield

    def _sample(self) -> Batch:
        return Batch.of(self.buffer.sample(self._settings.batch, self._rng), self._device)

    def _scouted(self, panel: Batch, start: Tensor, follows: bool) -> float:
        self._scout.stn.aim(start, follows=follows)
        return self._objective.verdict(self._scout.eyes, panel).loss

    def _located(self, panel: Batch, guess: Tensor) -> Tensor:
        """Where the localiser goes from `guess` on most of the panel's frames."""
        if not self._preparation:
            return guess
        return torch.median(self._preparation.localiser(to_images(panel.stacks[::2, -1]), guess[None]), 0).values
