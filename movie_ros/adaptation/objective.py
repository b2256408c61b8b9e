"""The reward-free loss that `live` learns from and judges by."""

import copy

import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch
from movie_ros.model.backbones import WorldModel
from movie_ros.model.eyes import Eyes
from movie_ros.model.preparation import Preparation

# One step moves the tool about as far as the encoder errs; over four the motion stands out.
SPAN_STEPS = 4
MOVING_ABOVE = 0.15  # the mean action over a span, as a norm


def _rms(errors: Tensor) -> Tensor:
    return (errors.square().mean(-1) + 1e-6).sqrt()


class Objective:
    """Both terms are distances in standard deviations of the training data, so outliers weigh little."""

    def __init__(self, world: WorldModel, preparation: Preparation, device: str = "cpu") -> None:
        self._world = copy.deepcopy(world).requires_grad_(False).to(device)
        self.preparation = copy.deepcopy(preparation).requires_grad_(False).to(device)

    def terms(self, eyes: Eyes, batch: Batch) -> Tensor:
        """(2,): how far the frozen dynamics mispredicts, and how far the seen robot is from the sensed one."""
        preparation = self.preparation
        latents = self._world.latent(eyes(batch.stacks), batch.states)
        predicted, seen = latents.chunk(2)
        for action in batch.actions:
            predicted = self._world.next(predicted, action)
        dynamics = _rms((predicted - seen) / preparation.latent_variance.sqrt()).mean()
        if preparation.probe is None:
            return torch.stack([dynamics, torch.zeros_like(dynamics)])
        sensed = (batch.states - preparation.state_mean) / preparation.state_std
        return torch.stack([dynamics, _rms(preparation.probe(latents) - sensed).mean()])
