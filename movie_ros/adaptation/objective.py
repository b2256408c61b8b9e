"""The reward-free loss that `live` learns from and judges by."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, Span
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ActionSpec
from movie_ros.model.backbones import WorldModel
from movie_ros.model.eyes import Eyes
from movie_ros.model.preparation import Preparation

# One step moves the tool about as far as the encoder errs; over four the motion stands out.
SPAN_STEPS = 4
UNPREPARED_SPAN_STEPS = 12  # a plainly trained encoder errs far more
MOVING_ABOVE = 0.15  # the mean action over a span, as a norm
STATE_MOVING_ABOVE = 0.03  # per step, as a norm in the state's own units
# Without a preparation, good eyes are taken to mispredict by this part of the motion they see.
USUAL_ERROR_PER_MOTION = 0.2
# Eyes sharper than this do not make a task need such precision.
NEGLIGIBLE_ERROR = 0.05


def shows_motion(span: Span, action: ActionSpec) -> bool:
    """A still robot says nothing about the view: any constant latent predicts it."""
    if action.stop == "zero":
        return float(np.linalg.norm([step.action for step in span], axis=1).mean()) > MOVING_ABOVE
    # Position targets say where the robot is, not how fast it goes.
    first, last = span[0], span[-1]
    if len(first.before.state):
        return float(np.linalg.norm(last.after.state - first.before.state)) > STATE_MOVING_ABOVE * len(span)
    return len(span) == 1 or float(np.linalg.norm(last.action - first.action)) > MOVING_ABOVE


def _distance(differences: Tensor) -> Tensor:
    """A norm, not its square, so that outliers weigh little."""
    return (differences.square().mean(-1) + 1e-8).sqrt().mean()


@dataclass(frozen=True)
class Errors:
    """With a preparation they are in standard deviations of the training data."""

    dynamics: Tensor  # from the latent that the frozen dynamics predicts to the one seen
    motion: Tensor  # from a span's first latent to its last
    state: Tensor  # from the robot as seen to the robot as it senses itself

    @classmethod
    def of(cls, eyes: Eyes, batch: Batch, world: WorldModel, preparation: Preparation | None) -> "Errors":
        features = eyes(batch.stacks)
        latents = world.latent(features, batch.states)
        first, last = latents.chunk(2)
        predicted = first
        for action in batch.actions:
            predicted = world.next(predicted, action)
        spread = preparation.latent_variance.sqrt() if preparation else 1.0
        state = latents.new_zeros(())
        if preparation and preparation.probe:
            sensed = (batch.states - preparation.state_mean) / preparation.state_std
            state = _distance(preparation.probe(features) - sensed)
        return cls(_distance((predicted - last) / spread), _distance((first - last) / spread), state)


@dataclass(frozen=True)
class Verdict:
    loss: float
    # Dynamics error over motion. Below 1, the prediction beats "nothing moved", which
    # collapsed eyes cannot do however low their loss, nor any eyes given the wrong actions.
    error_per_motion: float


class Objective:
    """Its loss is about 1 or less for the model's own eyes on the training view."""

    def __init__(
        self, world: WorldModel, preparation: Preparation | None, weights: tuple[float, float], device: str
    ) -> None:
        self._world = copy.deepcopy(world).requires_grad_(False).to(device)
        self.preparation = copy.deepcopy(preparation).requires_grad_(False).to(device) if preparation else None
        usual = [USUAL_ERROR_PER_MOTION, 0.0]
        if preparation:
            usual = [loss and max(loss, NEGLIGIBLE_ERROR) for loss in preparation.usual_losses.tolist()]
        if world.takes_state and all(usual):
            # Most of this dynamics error is in joints that no view affects, and would drown the other term.
            weights = weights[0] / usual[0], weights[1] / usual[1]
        self._dynamics_weight, self._state_weight = weights
        self.usual_loss = float(np.dot(weights, usual))
        if self.usual_loss <= 0:
            raise ConfigError("live has nothing to learn from with this model: make dynamics_weight positive.")

    def loss(self, eyes: Eyes, batch: Batch) -> Tensor:
        return self._loss(Errors.of(eyes, batch, self._world, self.preparation))

    @torch.no_grad()
    def verdict(self, eyes: Eyes, batch: Batch) -> Verdict:
        errors = Errors.of(eyes, batch, self._world, self.preparation)
        numbers = self._loss(errors).item(), (errors.dynamics / errors.motion).item()
        return Verdict(*(min(number, 1e6) if math.isfinite(number) else 1e6 for number in numbers))

    def _loss(self, errors: Errors) -> Tensor:
        dynamics = errors.dynamics if self.preparation else errors.dynamics / errors.motion
        return (self._dynamics_weight * dynamics + self._state_weight * errors.state) / self.usual_loss
