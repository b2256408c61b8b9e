"""Candidates for the policy's eyes."""

import copy
from typing import cast

import torch
from torch import Tensor

from movie_ros.adaptation.objective import Verdict
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.model.eyes import Eyes
from movie_ros.model.stn import SharedWarp

RECORD_DECAY = 0.7


class Rival:
    """A frozen copy of some eyes, with their smoothed record on spans that they had not learned from."""

    def __init__(self, eyes: Eyes) -> None:
        self.eyes = copy.deepcopy(eyes).requires_grad_(False)
        self.stn = cast(SharedWarp, self.eyes.image_stn)
        self.forget()

    def forget(self) -> None:
        self.loss = self.error_per_motion = 0.0
        self.trials = 0

    def note(self, verdict: Verdict) -> None:
        self.trials += 1
        weight = max(1 - RECORD_DECAY, 1 / self.trials)
        self.loss += weight * (verdict.loss - self.loss)
        self.error_per_motion += weight * (verdict.error_per_motion - self.error_per_motion)

    def frozen(self) -> "Rival":
        twin = Rival(self.eyes)
        twin.loss, twin.error_per_motion, twin.trials = self.loss, self.error_per_motion, self.trials
        return twin


class Student(Rival):
    """A rival that learns."""

    def __init__(self, eyes: Eyes, settings: LiveSettings) -> None:
        super().__init__(eyes)
        groups = [{"params": [self.stn.offsets.requires_grad_()], "lr": settings.warp_rate}]
        if settings.encoder_rate:
            convolutions = self.eyes.encoder.convolutions.requires_grad_()
            groups.append({"params": list(convolutions.parameters()), "lr": settings.encoder_rate})
        self._optimiser = torch.optim.Adam(groups, fused=True)

    def descend(self, loss: Tensor) -> None:
        torch.autograd.backward(loss + self.stn.penalty())
        self._optimiser.step()
        self._optimiser.zero_grad()
