"""The reward-free loss that `live` learns from and judges by.

As in MoVie, the frozen dynamics model predicts a later latent from an earlier one and the actions between them. If the
STN has put the view back, that prediction holds.
"""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.table_fit import TableFit
from movie_ros.core.errors import ConfigError
from movie_ros.model.eyes import Eyes
from movie_ros.model.layers import to_images
from movie_ros.model.preparation import Preparation
from movie_ros.model.stn import HomographyStn
from movie_ros.model.world import WorldModel

# In standard deviations. A model that errs less in training does not make its task need such precision.
NEGLIGIBLE_ERROR = 0.05
# What a tabletop model's warp loses by missing where the table fits. The most wakes learning, and is not lost.
MISSES_PX = 0.2, 1.0
MISS_LOSSES = 0.0, 2.0
NO_TABLE_LOSS = 50.0  # far above any usual loss
WORST_SCORE = 1e6  # stands in for a diverged one, which would spoil a running mean for ever
NOTHING_TO_LEARN = "live has nothing to learn from with this model: make dynamics_weight positive."


@dataclass(frozen=True)
class Prediction:
    """The latents of a batch's spans, each (spans, latent size)."""

    first: Tensor
    last: Tensor
    predicted_last: Tensor
    features: Tensor  # the encoder's output for each first observation, then for each last

    @classmethod
    def of(cls, eyes: Eyes, batch: Batch, world: WorldModel) -> "Prediction":
        features = eyes(batch.stacks)
        first, last = world.latent(features, batch.states).chunk(2)
        predicted = first
        for action in batch.actions:
            predicted = world.next(predicted, action)
        return cls(first, last, predicted, features)


@dataclass(frozen=True)
class Errors:
    """Scalars. With a preparation they are in standard deviations of the training data."""

    dynamics: Tensor  # from the predicted latent to the one seen
    motion: Tensor  # from a span's first latent to its last
    state: Tensor  # from the robot as seen to the robot as it senses itself


@dataclass(frozen=True)
class Score:
    loss: float
    # Dynamics error over motion. Below 1, the prediction beats "nothing moved", which
    # collapsed eyes cannot do however low their loss, nor any eyes given the wrong actions.
    error_per_motion: float


def standardised_errors(eyes: Eyes, batch: Batch, world: WorldModel, preparation: Preparation) -> Errors:
    latents = Prediction.of(eyes, batch, world)
    latent_std = preparation.latent_variance.sqrt()
    state_error = latents.first.new_zeros(())
    if preparation.probe:
        sensed = (batch.states - preparation.state_mean) / preparation.state_std
        state_error = _distance(preparation.probe(latents.features) - sensed)
    return Errors(
        dynamics=_distance((latents.predicted_last - latents.last) / latent_std),
        motion=_distance((latents.first - latents.last) / latent_std),
        state=state_error,
    )


def _distance(differences: Tensor) -> Tensor:
    """A norm, not its square, so that outliers weigh little."""
    return (differences.square().mean(-1) + 1e-8).sqrt().mean()


class Objective(ABC):
    """Its loss is about 1 or less for the model's own eyes on the training view."""

    def __init__(self, world: WorldModel, device: str) -> None:
        self._world = copy.deepcopy(world).requires_grad_(False).to(device)

    def loss(self, eyes: Eyes, batch: Batch) -> Tensor:
        """A scalar to descend."""
        return self._combined(self._errors(eyes, batch))

    @torch.no_grad()
    def score(self, eyes: Eyes, batch: Batch) -> Score:
        errors = self._errors(eyes, batch)
        return Score(_bounded(self._combined(errors)), _bounded(errors.dynamics / errors.motion))

    @abstractmethod
    def _errors(self, eyes: Eyes, batch: Batch) -> Errors: ...

    @abstractmethod
    def _combined(self, errors: Errors) -> Tensor: ...


def _bounded(scalar: Tensor) -> float:
    number = scalar.item()
    return min(number, WORST_SCORE) if math.isfinite(number) else WORST_SCORE


class PreparedObjective(Objective):
    """The dynamics error and the state error, against what they were on the training view."""

    def __init__(self, world: WorldModel, preparation: Preparation, settings: LiveSettings, device: str) -> None:
        super().__init__(world, device)
        self._preparation = preparation  # on `device`
        usual_dynamics, usual_state = map(_at_least_negligible, preparation.usual_losses.tolist())
        self._dynamics_weight = settings.dynamics_weight
        self._state_weight = settings.state_weight
        if world.takes_state and usual_dynamics and usual_state:
            # Most of this dynamics error is in joints that no view affects, and would drown the other term.
            self._dynamics_weight /= usual_dynamics
            self._state_weight /= usual_state
        self._usual_loss = float(np.dot([self._dynamics_weight, self._state_weight], [usual_dynamics, usual_state]))
        if self._usual_loss <= 0:
            raise ConfigError(NOTHING_TO_LEARN)

    def _errors(self, eyes: Eyes, batch: Batch) -> Errors:
        return standardised_errors(eyes, batch, self._world, self._preparation)

    def _combined(self, errors: Errors) -> Tensor:
        return (self._dynamics_weight * errors.dynamics + self._state_weight * errors.state) / self._usual_loss


class TableObjective(PreparedObjective):
    """Adds how far the warp is from where the table fits.

    The usual loss alone tells too little: with the tool's place given, eyes that are far off can predict it well.
    """

    def __init__(
        self, world: WorldModel, preparation: Preparation, settings: LiveSettings, device: str, fit: TableFit
    ) -> None:
        super().__init__(world, preparation, settings, device)
        self._fit = fit

    @torch.no_grad()
    def score(self, eyes: Eyes, batch: Batch) -> Score:
        usual = super().score(eyes, batch)
        image = to_images(batch.stacks[-1:, -1])
        (view,) = cast(HomographyStn, eyes.image_stn).homographies(image)
        if (fitted := self._fit.fitted(image, view)) is None:
            return replace(usual, loss=usual.loss + NO_TABLE_LOSS)
        miss_px = self._preparation.distance(view[None], fitted[None]).item() * image.shape[-1] / 2
        return replace(usual, loss=usual.loss + float(np.interp(miss_px, MISSES_PX, MISS_LOSSES)))


def _at_least_negligible(usual_error: float) -> float:
    """Zero stays zero: it marks a term that the model does not have."""
    return max(usual_error, NEGLIGIBLE_ERROR) if usual_error else 0.0


class UnpreparedObjective(Objective):
    """The dynamics error over the motion seen, so that a warp gains nothing by shrinking the motion."""

    def __init__(self, world: WorldModel, settings: LiveSettings, device: str, usual_error_per_motion: float) -> None:
        super().__init__(world, device)
        if not settings.dynamics_weight:
            raise ConfigError(NOTHING_TO_LEARN)
        self._usual_error_per_motion = usual_error_per_motion

    def _errors(self, eyes: Eyes, batch: Batch) -> Errors:
        latents = Prediction.of(eyes, batch, self._world)
        return Errors(
            dynamics=_distance(latents.predicted_last - latents.last),
            motion=_distance(latents.first - latents.last),
            state=latents.first.new_zeros(()),
        )

    def _combined(self, errors: Errors) -> Tensor:
        return errors.dynamics / errors.motion / self._usual_error_per_motion
