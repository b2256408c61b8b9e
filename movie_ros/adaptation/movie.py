"""MoVie as published: affine STNs and the encoder learn from the frozen dynamics model.

The paper's baselines and ablations are settings of the same method.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.adaptation.buffer import IndexedBatch, SpanBuffer
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.core.errors import headline
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.eyes import AFFINE_LAYOUTS, Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import mlp, to_images
from movie_ros.runtimes.recorded_graph import RecordedGraph, disagreement
from movie_ros.runtimes.strided import speed_up_image_gradient

# These four are the published code's.
GRADIENT_SCALE = 1 / 5
MAX_GRADIENT_NORM = 10.0
INVERSE_WIDTH = 512
RAMP_STEPS_PER_EPISODE = 1000  # whatever the episode's real length
REPLAY_TOLERANCE = 0.02  # rounding stays far below this, and a graph that reads stale memory does not


class Movie(Method):
    recorded_on: tuple[str, ...] = ("cuda",)  # where the gradients come from a recorded graph

    def __init__(self, model: Model, settings: MovieSettings, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self.state = "waiting"
        self._settings = settings
        self._rng = rng
        self._device = device
        # Fine-tuned dynamics must be the very network that the planner uses.
        self._world = model.world if settings.dynamics_rate else copy.deepcopy(model.world).to(device)
        self._eyes = eyes = Eyes(model, AFFINE_LAYOUTS[settings.stn_count]).requires_grad_().to(device)
        speed_up_image_gradient(eyes.encoder)
        self._buffer = SpanBuffer(settings.buffer)
        stn_parameters = [*eyes.image_stn.parameters(), *eyes.feature_stns.parameters()]
        # The published code also steps the STNs with the encoder's Adam, which adds the two rates.
        self._optimiser = torch.optim.Adam(
            [
                {"params": eyes.encoder.parameters(), "lr": settings.encoder_rate},
                {"params": stn_parameters, "lr": settings.stn_rate + settings.encoder_rate},
            ],
            fused=True,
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
        self._learned = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        self._replays = device in self.recorded_on
        self._replay: RecordedGraph | None = None
        self._episode = -1
        self._step = 0
        self._newest: Observation | None = None

    def observe(self, transition: Transition) -> int:
        """The updates for each step rise to their full number over the first `ramp_steps`, as published."""
        self._buffer.append([transition])
        self._step += 1
        if transition.before is not self._newest:
            self._episode = self._episode + 1
            self._step = 0
        self._newest = transition.after
        full = self._settings.updates_per_step
        ramp_steps = self._settings.ramp_steps
        elapsed = RAMP_STEPS_PER_EPISODE * self._episode + self._step
        return full if elapsed >= ramp_steps else min(full, 1 + (full - 1) * elapsed // ramp_steps)

    def update(self) -> None:
        batch = IndexedBatch.of(self._buffer.sample(self._settings.batch, self._rng), fixed_shape=self._replays)
        if self._replays and not self._replay:
            self._record(batch)
        loss_and_gradients = self._replay or self._loss_and_gradients
        loss, *gradients = loss_and_gradients(*batch)
        for parameter, gradient in zip(self._learned, gradients, strict=True):
            parameter.grad = gradient.contiguous()  # the fused Adam needs the parameter's own layout
        nn.utils.clip_grad_norm_(self._clipped, MAX_GRADIENT_NORM)
        self._optimiser.step()
        self.state = "learning"
        self.loss = loss.item()
        self.propose(self._eyes)

    def resume_from(self, eyes: Eyes) -> bool:
        if eyes.layout != self._eyes.layout:
            return False
        self._eyes.load_state_dict(eyes.state_dict())
        self.propose(self._eyes)
        return True

    def _loss_and_gradients(self, *tensors: Tensor) -> Sequence[Tensor]:
        """MoVie's loss for the fields of an `IndexedBatch`, then its gradient for each learned parameter."""
        batch = IndexedBatch(*(tensor.to(self._device) for tensor in tensors))
        eyes = self._eyes
        warped = eyes.image_stn(to_images(batch.frames))
        stacks = warped.index_select(0, batch.frames_of_stacks.flatten()).unflatten(0, batch.frames_of_stacks.shape)
        features = eyes.encode(stacks).index_select(0, batch.stacks_of_ends)
        # Gradients flow through both latents: the method has no target encoder.
        before, after = self._world.latent(features, batch.states).chunk(2)
        if self._settings.objective == "inverse":
            loss = (self._inverse(torch.cat([before, after], -1)) - batch.actions[0]).square().mean()
        else:
            loss = (self._world.next(before, batch.actions[0]) - after).square().mean()
        return loss.detach(), *torch.autograd.grad(GRADIENT_SCALE * loss, self._learned)

    def _record(self, batch: IndexedBatch) -> None:
        """It is recorded on blanks, so a replay that ignores its inputs fails the check."""
        try:
            replay = RecordedGraph(
                self._loss_and_gradients, [torch.zeros_like(tensor) for tensor in batch], self._device
            )
            error = disagreement(replay(*batch), self._loss_and_gradients(*batch))
            if error < REPLAY_TOLERANCE:
                self._replay = replay
                return
            fault = f"differs from eager torch by {error:.0%}"
        except RuntimeError as failure:
            fault = f"failed with {headline(failure)}"
        self._replays = False
        self.warning = f"The recorded update {fault}, so learning runs eagerly."
