"""MoVie as published: affine STNs and the encoder learn from the frozen dynamics model.

The paper's baselines and ablations are settings of the same method.
"""

import copy

import numpy as np
import torch
from torch import nn

from movie_ros.adaptation.buffer import Batch, SpanBuffer, distinct_ends
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.eyes import AFFINE_LAYOUTS, Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import mlp

GRADIENT_SCALE = 1 / 5
MAX_GRADIENT_NORM = 10.0
INVERSE_WIDTH = 512
RAMP_STEPS_PER_EPISODE = 1000  # whatever the episode's real length


class Movie(Method):
    def __init__(self, model: Model, settings: MovieSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self.state = "waiting"
        self._settings, self._rng, self._device = settings, rng, device
        # Fine-tuned dynamics must be the very network that the planner uses.
        self._world = model.world if settings.dynamics_rate else copy.deepcopy(model.world).to(device)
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
        self._clipped = list(eyes.parameters())
        if settings.dynamics_rate:
            dynamics = list(self._world.dynamics.requires_grad_().parameters())
            self._optimiser.add_param_group({"params": dynamics, "lr": settings.dynamics_rate})
            self._clipped += dynamics
        if settings.objective == "inverse":  # never pre-trained, as in the paper
            sizes = 2 * model.config.backbone.latent_size, INVERSE_WIDTH, INVERSE_WIDTH, model.config.action.size
            self._inverse = mlp(*sizes, activation="relu").to(device)
            self._optimiser.add_param_group({"params": self._inverse.parameters(), "lr": settings.inverse_rate})
        self._episode, self._step = -1, 0
        self._newest: Observation | None = None

    def observe(self, transition: Transition) -> int:
        self._buffer.append([transition])
        self._step += 1
        if transition.before is not self._newest:
            self._episode, self._step = self._episode + 1, 0
        self._newest = transition.after
        full, ramp_steps = self._settings.updates_per_step, self._settings.ramp_steps
        elapsed = RAMP_STEPS_PER_EPISODE * self._episode + self._step
        return full if elapsed >= ramp_steps else min(full, 1 + (full - 1) * elapsed // ramp_steps)

    def update(self) -> None:
        spans = self._buffer.sample(self._settings.batch, self._rng)
        batch, (kept, places) = Batch.of(spans, self._device), distinct_ends(spans)
        # Gradients flow through both latents: the method has no target encoder.
        before, after = self._world.latent(self._eyes(batch.stacks[kept])[places], batch.states).chunk(2)
        if self._settings.objective == "inverse":
            loss = (self._inverse(torch.cat([before, after], -1)) - batch.actions[0]).square().mean()
        else:
            loss = (self._world.next(before, batch.actions[0]) - after).square().mean()
        self._optimiser.zero_grad()
        torch.autograd.backward(GRADIENT_SCALE * loss)
        nn.utils.clip_grad_norm_(self._clipped, MAX_GRADIENT_NORM)
        self._optimiser.step()
        self.state, self.loss = "learning", loss.item()
        self.propose(self._eyes)

    def resume_from(self, eyes: Eyes) -> bool:
        if eyes.layout != self._eyes.layout:
            return False
        self._eyes.load_state_dict(eyes.state_dict())
        self.propose(self._eyes)
        return True
