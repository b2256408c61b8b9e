"""Trains the world model's heads on a few numbers per step, which costs a small part of training on pixels."""

import copy
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from movie_ros.core.environment import Teacher
from movie_ros.model.backbones import BACKBONES
from movie_ros.model.config import ModelConfig
from movie_ros.model.layers import mlp
from movie_ros.model.world import WorldModel
from movie_ros.training.experience import Experience, StepSampler
from movie_ros.training.optimise import Progress, minimise

BATCH = 128
STEP_DECAY = 0.7
MIN_SPREAD = 0.02  # a channel that hardly varies is not magnified further
CHANGE_GAIN = 3.0  # a state changes little from one frame to the next


class StateModel(nn.Module):
    """A world model that reads scene state. Its encoder ends up as the last layers of the pixel encoder."""

    robot_mean: Tensor
    robot_std: Tensor
    mixing: Tensor  # from a stack of states to the newest one and the changes that led to it

    def __init__(self, config: ModelConfig, data: Experience) -> None:
        super().__init__()
        backbone = config.backbone
        robot_states = data["robot_states"].flatten(0, 1)
        stack = config.observation.frame_stack
        size = data["states"].shape[-1]
        changes = CHANGE_GAIN * torch.eye(stack).diff(dim=0)
        self.register_buffer("mixing", torch.kron(torch.cat([torch.eye(stack)[-1:], changes]), torch.eye(size)))
        self.encoder = mlp(stack * size, backbone.width, backbone.width, backbone.latent_size)
        self.world = BACKBONES[backbone.kind](config)
        mean = robot_states.mean(0)
        self.register_buffer("robot_mean", mean)
        self.register_buffer("robot_std", (robot_states - mean).square().mean(0).sqrt().clamp(min=MIN_SPREAD))

    def forward(self, states: Tensor, robot_states: Tensor) -> Tensor:
        """`states` is (..., stack, state size), oldest first."""
        features = self.encoder(states.flatten(-2) @ self.mixing.T)
        return self.world.latent(features, (robot_states - self.robot_mean) / self.robot_std)

    @torch.no_grad()
    def deployed_encoder(self) -> nn.Sequential:
        """The encoder, taking a stack of states as it is."""
        encoder = copy.deepcopy(self.encoder)
        weight = encoder.get_parameter("0.weight")
        weight.copy_(weight @ self.mixing)
        return encoder

    @torch.no_grad()
    def deployed(self) -> WorldModel:
        """The world model, taking the robot's state in its own units."""
        world = copy.deepcopy(self.world)
        if world.takes_state:
            weight, bias = world.state_encoder[0].parameters()
            bias.sub_(weight.div_(self.robot_std) @ self.robot_mean)
        return world


@dataclass(frozen=True)
class WorldData:
    data: Experience
    step_weights: Tensor  # (episodes, steps); zero where an episode has ended
    cloning_weights: Tensor  # (episodes,)
    misreading_std: Tensor  # the pixel encoder's error in each state, which the heads must bear


def misread(states: Tensor, std: Tensor, lasting: Tensor) -> Tensor:
    """A stack of states as the encoder might read it. `lasting` is unit noise that all its frames share."""
    return states + std * (lasting if states.shape[-2] == 1 else (lasting + torch.randn_like(states)) / 2**0.5)


def _stacked(states: Tensor, size: int, episode: Tensor, step: Tensor) -> Tensor:
    return states[episode[:, None], (step[..., None] + torch.arange(1 - size, 1)).clamp(min=0)]


def _precision(labels: Tensor) -> Tensor:
    """An axis that moves little is usually one that needs precision."""
    return 0.25 / labels.flatten(0, 1).var(0).clamp(min=0.1**2)


def fit_world(model: StateModel, world_data: WorldData, config: ModelConfig, updates: int, progress: Progress) -> None:
    """TD-MPC's consistency, reward and value losses; the policy head clones the labels."""
    horizon = config.planner.horizon
    world = model.world
    target = copy.deepcopy(model).requires_grad_(False)
    device = model.robot_mean.device
    weights = world_data.step_weights
    data = {name: tensor.to(device) for name, tensor in world_data.data.items()}
    sample = StepSampler(weights[:, : weights.shape[1] - horizon + 1] * (weights[:, horizon - 1 :] > 0))
    decay = STEP_DECAY ** torch.arange(horizon, device=device)[:, None]
    no_noise = torch.zeros(config.action.size, device=device)
    precision = _precision(data["labels"])
    cloning_weights = world_data.cloning_weights.to(device)
    misreading_std = world_data.misreading_std.to(device)
    stacked = partial(_stacked, data["states"], config.observation.frame_stack)

    def loss() -> Tensor:
        with torch.no_grad():
            torch._foreach_lerp_(list(target.parameters()), list(model.parameters()), 0.02)
            episode, first = sample(BATCH)
            step = first + torch.arange(horizon)[:, None]
            actions = data["actions"][episode, step]
            rewards = data["rewards"][episode, step]
            next_latents = target(stacked(episode, step + 1), data["robot_states"][episode, step + 1])
            next_values = target.world.values(next_latents, world.policy(next_latents, no_noise, 0.0)).mean(0)
            returns = rewards + config.planner.discount * next_values
            states = stacked(episode, first)
        rollout = [
            model(
                misread(states, misreading_std, torch.randn_like(states[:, :1])), data["robot_states"][episode, first]
            )
        ]
        for action in actions:
            rollout.append(world.next(rollout[-1], action))
        latents = torch.stack(rollout)
        consistency = (latents[1:] - next_latents).square().mean(-1)
        reward = (world.reward(latents[:-1], actions) - rewards).square()
        value = (world.values(latents[:-1], actions) - returns).square().mean(0)
        misses = world.policy(latents[:-1], no_noise, 0.0) - data["labels"][episode, step]
        cloning = cloning_weights[episode] * (precision * misses.square()).mean(-1)
        total: Tensor = 20 * consistency + 2 * reward + 0.1 * value + cloning
        return (decay * total).mean()

    minimise(loss, model.parameters(), updates, 1.5e-3, progress)


def fit_policy(
    model: StateModel,
    world_data: WorldData,
    config: ModelConfig,
    updates: int,
    progress: Progress,
    teacher: Teacher | None = None,
) -> None:
    """More cloning, by the policy head alone, at a small part of the cost.

    A `teacher` labels the misread stacks themselves, a batch at a time. The pupil then bears errors as it does.
    """
    device = model.robot_mean.device
    sample = StepSampler(world_data.step_weights)
    data = {name: tensor.to(device) for name, tensor in world_data.data.items()}
    precision = _precision(data["labels"])
    misreading_std = world_data.misreading_std.to(device)

    def loss() -> Tensor:
        with torch.no_grad():
            episode, step = sample(2 * BATCH)
            states = _stacked(data["states"], config.observation.frame_stack, episode, step)
            states = misread(states, misreading_std, torch.randn_like(states[:, :1]))
            latents = model(states, data["robot_states"][episode, step])
            labels = data["labels"][episode, step]
            if teacher:
                labels = torch.from_numpy(teacher(states.flatten(1).cpu().numpy())).to(device)
        return (precision * (model.world.policy(latents, torch.zeros_like(labels), 0.0) - labels).square()).mean()

    minimise(loss, model.world.policy_head.parameters(), updates, 2e-3, progress)
