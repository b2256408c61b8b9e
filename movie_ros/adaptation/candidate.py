"""Candidates for the policy's eyes."""

import copy
from typing import Literal, cast

import torch
from torch import Tensor

from movie_ros.adaptation.objective import Score
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.model.eyes import Eyes
from movie_ros.model.homography import to_offsets
from movie_ros.model.stn import HomographyStn, SharedWarp, SteadyingStn
from movie_ros.runtimes.strided import speed_up_image_gradient

# `following`: the localiser corrects the warp on each frame. `fixed`: one warp for all frames, which is steadier.
WarpMode = Literal["following", "fixed"]
# The running scores then span about three trials: enough to even out one noisy batch, and still follow learning.
SCORE_DECAY = 0.7
STEADIER_RATE_SHARE = 0.1  # of the warp's: a network's many weights all move its output


class Candidate:
    """A frozen copy of some eyes, with their running scores on spans that they had not learned from."""

    def __init__(self, eyes: Eyes) -> None:
        self.eyes = copy.deepcopy(eyes).requires_grad_(False)
        self.stn = cast(SharedWarp, self.eyes.image_stn)
        self.forget_scores()

    @property
    def warp_mode(self) -> WarpMode:
        return "following" if isinstance(self.stn, HomographyStn) and self.stn.follows else "fixed"

    @property
    def only_refines(self) -> bool:
        """Whether its warp is the identity but for what gradients have added."""
        return self.warp_mode == "fixed" and torch.equal(self.stn.start.cpu(), torch.eye(3))

    def restart_warp(self, start: Tensor, mode: WarpMode) -> None:
        """From the (3, 3) homography `start`, with nothing learned on top of it."""
        self.stn.aim(start, follows=mode == "following")

    def forget_scores(self) -> None:
        self.loss = 0.0
        self.error_per_motion = 0.0
        self.trials = 0

    def add_score(self, score: Score) -> None:
        self.trials += 1
        weight = max(1 - SCORE_DECAY, 1 / self.trials)  # a plain mean of the first few
        self.loss += weight * (score.loss - self.loss)
        self.error_per_motion += weight * (score.error_per_motion - self.error_per_motion)

    def snapshot(self) -> "Candidate":
        """A copy, with its scores, that further learning leaves alone."""
        twin = Candidate(self.eyes)
        twin.loss = self.loss
        twin.error_per_motion = self.error_per_motion
        twin.trials = self.trials
        return twin


class Trainee(Candidate):
    """A candidate whose warp and convolutions learn by gradient."""

    def __init__(self, eyes: Eyes, settings: LiveSettings) -> None:
        super().__init__(eyes)
        speed_up_image_gradient(self.eyes.encoder)
        groups = [{"params": [self.stn.offsets.requires_grad_()], "lr": settings.warp_rate}]
        if isinstance(self.stn, SteadyingStn):
            steadier = self.stn.steadier.requires_grad_()
            groups.append({"params": list(steadier.parameters()), "lr": STEADIER_RATE_SHARE * settings.warp_rate})
        if settings.encoder_rate:
            convolutions = self.eyes.encoder.convolutions.requires_grad_()
            groups.append({"params": list(convolutions.parameters()), "lr": settings.encoder_rate})
        self._optimiser = torch.optim.Adam(groups, fused=True)

    def descend(self, loss: Tensor) -> None:
        """One step of Adam on a scalar `loss` of its own eyes."""
        torch.autograd.backward(loss + self.stn.penalty())
        self._optimiser.step()
        self._optimiser.zero_grad()

    @torch.no_grad()
    def move_warp(self, wanted: Tensor, share: float) -> None:
        """Part of the way from its fixed homography to the (3, 3) one that is `wanted`."""
        self.stn.offsets.lerp_(to_offsets(torch.linalg.solve_ex(self.stn.start, wanted).result), share)
