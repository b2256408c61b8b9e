"""TD-MPC2's update."""

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.model.backbones import TdMpc2
from movie_ros.model.config import ModelConfig
from movie_ros.training.online.agent import Agent
from movie_ros.training.online.replay import Slices

CONSISTENCY_WEIGHT = 20.0
REWARD_WEIGHT = 0.1
VALUE_WEIGHT = 0.1
ENTROPY_WEIGHT = 1e-4
VALUE_DROPOUT = 0.01
SCALE_RATE = 0.01


def two_hot(values: Tensor, bins: Tensor) -> Tensor:
    """(..., bins): each value's symmetric logarithm, shared between the two nearest bins."""
    symlog = (values.sign() * values.abs().log1p()).clamp(bins[0], bins[-1])
    return (1 - (symlog[..., None] - bins).abs() / (bins[1] - bins[0])).clamp(min=0)


def _two_of(values: Tensor) -> Tensor:
    return values[torch.randperm(len(values), device=values.device)[:2]]


def _drop_while_training(layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
    return F.dropout(output, VALUE_DROPOUT, layer.training)


class TdMpc2Agent(Agent):
    max_gradient_norm = 20.0
    encoder_rate_scale = 0.3
    policy_epsilon = 1e-5
    value_scale: Tensor
    scale_quantiles: Tensor

    def __init__(self, config: ModelConfig, rate: float) -> None:
        super().__init__(config, rate)
        self.register_buffer("value_scale", torch.ones(()))
        self.register_buffer("scale_quantiles", torch.tensor([0.05, 0.95]), persistent=False)
        for head in self.model.world.value_heads:  # after the target was copied, since that has no dropout
            head.get_submodule("0").register_forward_hook(_drop_while_training)

    def encoded(self, slices: Slices) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The latents that a rollout starts from, those that it aims at, and any further losses."""
        with torch.no_grad():
            aims = self.online(slices.stacks[1:], slices.states[1:])
        return self.online.first_latents(slices), aims, {}

    def update(self, slices: Slices) -> tuple[dict[str, float], None]:
        return self.read(self.learn(slices)), None

    def learn(self, slices: Slices) -> dict[str, Tensor]:
        """An update's work, and its losses. On a GPU it never involves the CPU, so it can be recorded."""
        world = cast(TdMpc2, self.model.world.train())
        first, aims, further = self.encoded(slices)
        with torch.no_grad():
            next_actions = world.policy(aims, torch.randn_like(slices.actions), 0.0)
            next_values = _two_of(self.target.world.values(aims, next_actions)).amin(0)
            returns = slices.rewards + self.discount * slices.continues * next_values
        latents = self.online.rollout(first, slices.actions)
        both = torch.cat([latents[:-1], slices.actions], -1)

        def cross_entropy(head: nn.Module, values: Tensor) -> Tensor:
            return -(two_hot(values, world.bins) * F.log_softmax(head(both), -1)).sum(-1)

        errors = {
            "consistency": (latents[1:] - aims).square().mean(-1),
            "reward": cross_entropy(world.reward_head, slices.rewards),
            "value": torch.stack([cross_entropy(head, returns) for head in world.value_heads]).mean(0),
        }
        consistency, reward, value = errors.values()
        total = CONSISTENCY_WEIGHT * consistency + REWARD_WEIGHT * reward + VALUE_WEIGHT * value
        self._descend(self.optimisers["model"], (self.decay[:-1] * total).mean() + sum(further.values()))
        losses = {name: error.detach().mean() for name, error in (errors | further).items()}
        losses["policy"] = self._descend(self.optimisers["policy"], self._policy_loss(world, latents.detach()))
        self.updates += 1
        self._follow()
        return losses

    def _policy_loss(self, world: TdMpc2, latents: Tensor) -> Tensor:
        mean, log_std = world.gaussian(latents)
        noise = torch.randn_like(mean)
        values = _two_of(world.values(latents, (mean + noise * log_std.exp()).tanh())).mean(0)
        low, high = values[0].detach().quantile(self.scale_quantiles)
        self.value_scale.lerp_((high - low).clamp(min=1), SCALE_RATE)
        entropy = mean.shape[-1] * (noise.square() / 2 + log_std + math.log(2 * math.pi) / 2).sum(-1)
        return -(self.decay * (values / self.value_scale + ENTROPY_WEIGHT * entropy)).mean()

    @staticmethod
    def _initialise(layer: nn.Module) -> None:
        if isinstance(layer, nn.Linear):
            nn.init.trunc_normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
