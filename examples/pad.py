"""A method and a shift of your own. From the repository's root:

    PYTHONPATH=examples movie-ros eval --task xarm-reach --method pad:Pad --shift-at 10:pad:Creep

PAD (Hansen et al., 2021) adapts the encoder so that an inverse dynamics model still predicts the action.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from movie_ros import Eyes, Method, Spec
from sim_bridge import Shift


class Pad(Method):
    """Pre-trains its inverse model on the first steps, which must show the training view."""

    class Settings(Spec):
        pretrain_steps: int = 500
        encoder_rate: float = 1e-5
        batch: int = 8

    def __init__(self, model: Any, settings: "Pad.Settings", rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self.settings = settings
        self.rng = rng
        self.world = model.world
        self.eyes = Eyes(model)
        latent_size = model.config.backbone.latent_size
        action_size = model.config.action.size
        self.inverse = nn.Sequential(nn.Linear(2 * latent_size, 128), nn.ReLU(), nn.Linear(128, action_size))
        self.optimiser = torch.optim.Adam(self.inverse.parameters(), 3e-3)
        self.recent: deque[Any] = deque(maxlen=256)
        self.steps = 0
        self.state = "waiting"

    def observe(self, transition: Any) -> int:
        self.recent.append(transition)
        self.steps += 1
        if self.steps == self.settings.pretrain_steps + 1:
            self.inverse.requires_grad_(False)
            self.optimiser = torch.optim.Adam(self.eyes.requires_grad_().parameters(), self.settings.encoder_rate)
            self.state = "learning"
        return 1

    def update(self) -> None:
        batch = [self.recent[index] for index in self.rng.integers(len(self.recent), size=self.settings.batch)]
        ends = [step.before for step in batch] + [step.after for step in batch]
        stacks = np.stack([end.stack for end in ends])
        states = np.stack([end.state for end in ends])
        before, after = self.world.latent(self.eyes(torch.from_numpy(stacks)), torch.from_numpy(states)).chunk(2)
        actions = torch.from_numpy(np.stack([step.action for step in batch]))
        loss = (self.inverse(torch.cat([before, 10 * (after - before)], -1)) - actions).square().mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.loss = loss.item()
        if self.state == "learning":
            self.propose(self.eyes)


class Creep(Shift):
    """A loose mount: the camera sags through each episode."""

    def move(self, view: Any, moment: Any) -> Any:
        return replace(view, tilt_deg=view.tilt_deg - 0.1 * moment.step)
