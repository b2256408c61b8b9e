"""MoVie as published: affine STNs and the encoder learn from the frozen dynamics model."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.adaptation.buffer import Batch, SpanBuffer
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.backbones import WorldModel
from movie_ros.model.eyes import AFFINE_LAYOUTS, Eyes
from movie_ros.model.folder import Model

GRADIENT_SCALE = 1 / 5
MAX_GRADIENT_NORM = 10.0
RAMP_STEPS_PER_EPISODE = 1000  # whatever the episode's real length


def dynamics_loss(eyes: Eyes, world: WorldModel, batch: Batch) -> Tensor:
    """Gradients flow through both latents: the method has no target encoder."""
    before, after = world.latent(eyes(batch.stacks), batch.states).chunk(2)
    return (world.next(before, batch.actions[0]) - after).square().mean()


class Movie(Method):
    def __init__(self, model: Model, settings: MovieSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self.state = "waiting"
        self._settings, self._rng, self._device = settings, rng, device
        self._world = copy.deepcopy(model.world).requires_grad_(False).to(device)
        self._eyes = eyes = Eyes(model, AFFINE_LAYOUTS[settings.stn_count]).requires_grad_().to(device)
        self._buffer = SpanBuffer(settings.buffer)
        stn_parameters = [*eyes.image_stn.parameters(), *eyes.feature_stns.parameters()]
        # The published code also steps the STNs with the encoder's Adam, which adds the two rates.
        self._optimiser = torch.optim.Adam(
            [
                {"params": eyes.encoder.parameters(), "lr": settings.encoder_rate},
                {"params": stn_parameters, "lr": settings.stn_rate + settings.encoder_rate},
            ]
        )
        self._episode, self._step = -1, 0
        self._newest: Observation | None = None

    def observe(self, transition: Transition) -> int:
        self._buffer.add(transition)
        self._step += 1
        if transition.before is not self._newest:
            self._episode, self._step = self._episode + 1, 0
        self._newest = transition.after
        full, ramp_steps = self._settings.updates_per_step, self._settings.ramp_steps
        elapsed = RAMP_STEPS_PER_EPISODE * self._episode + self._step
        return full if elapsed >= ramp_steps else min(full, 1 + (full - 1) * elapsed // ramp_steps)

    def update(self) -> None:
        batch = Batch.of(self._buffer.sample(self._settings.batch, self._rng), self._device)
        loss = dynamics_loss(self._eyes, self._world, batch)
        self._optimiser.zero_grad()
        torch.autograd.backward(GRADIENT_SCALE * loss)
        nn.utils.clip_grad_norm_(self._eyes.parameters(), MAX_GRADIENT_NORM)
        self._optimiser.step()
        self.state, self.loss, self._proposal = "learning", loss.item(), self._eyes

    def resume_from(self, eyes: Eyes) -> None:
        if eyes.layout == self._eyes.layout:
            self._eyes.load_state_dict(eyes.state_dict())
