"""Trains TD-MPC's heads on simulator state, which costs a small part of training on pixels."""

import copy

import torch
from torch import Tensor, nn

from movie_ros.model.backbones import BACKBONES
from movie_ros.model.config import ModelConfig
from movie_ros.model.layers import mlp
from movie_ros.training.experience import Experience
from movie_ros.training.optimise import Progress, minimise

BATCH = 128
STATE_NOISE_STD = 0.03  # about the pixel encoder's error, so that the heads bear it
STEP_DECAY = 0.7


class StateModel(nn.Module):
    """A world model that reads scene state. Its encoder is only a target for the pixel encoder."""

    def __init__(self, config: ModelConfig, state_size: int) -> None:
        super().__init__()
        backbone = config.backbone
        self.encoder = mlp(state_size, backbone.width, backbone.width, backbone.latent_size)
        self.world = BACKBONES[backbone.kind](config)


def fit_world(model: StateModel, data: Experience, config: ModelConfig, updates: int, progress: Progress) -> None:
    """TD-MPC's consistency, reward and value losses; the policy head clones the teacher."""
    horizon, world, target = config.planner.horizon, model.world, copy.deepcopy(model).requires_grad_(False)
    episodes, steps = data["rewards"].shape
    step_weights = STEP_DECAY ** torch.arange(horizon)[:, None]
    no_noise = torch.zeros(config.action.size)

    def loss() -> Tensor:
        with torch.no_grad():
            torch._foreach_lerp_(list(target.parameters()), list(model.parameters()), 0.02)
            episode = torch.randint(episodes, (BATCH,))
            # Early steps more often: late ones mostly show a finished task.
            step = (torch.rand(BATCH) ** 1.3 * (steps - horizon + 1)).long() + torch.arange(horizon)[:, None]
            actions, rewards = data["actions"][episode, step], data["rewards"][episode, step]
            next_latents = target.encoder(data["states"][episode, step + 1])
            next_values = target.world.values(next_latents, world.policy(next_latents, no_noise, 0.0)).mean(0)
            returns = rewards + config.planner.discount * next_values
            first_state = data["states"][episode, step[0]]
        rollout = [model.encoder(first_state + STATE_NOISE_STD * torch.randn_like(first_state))]
        for action in actions:
            rollout.append(world.next(rollout[-1], action))
        latents = torch.stack(rollout)
        consistency = (latents[1:] - next_latents).square().mean(-1)
        reward = (world.reward(latents[:-1], actions) - rewards).square()
        value = (world.values(latents[:-1], actions) - returns).square().mean(0)
        cloning = (world.policy(latents[:-1], no_noise, 0.0) - data["labels"][episode, step]).square().mean(-1)
        total: Tensor = 20 * consistency + 2 * reward + 0.1 * value + cloning
        return (step_weights * total).mean()

    minimise(loss, model.parameters(), updates, 1.5e-3, progress)
