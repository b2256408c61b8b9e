"""The fast recipe without a simulator: the scene's state is replaced by what a frame foretells.

The encoder learns to read, from one frame, the robot's state, the action and the reward, now and later in
the episode. The world model then learns on those readings.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from movie_ros.core.errors import ConfigError
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images
from movie_ros.recording.episodes import Episode
from movie_ros.training.perception import StateReader, fit_reader, reading_errors
from movie_ros.training.preparing import moving_spans, prepared
from movie_ros.training.recipe import RecordedRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.stages import Stages
from movie_ros.training.views import augmented
from movie_ros.training.world import MIN_SPREAD, StateModel, WorldData, fit_world

LATER_STEPS = 8
FAILURE_WEIGHT = 0.05  # how much of a poor episode is copied


def train(
    episodes: Sequence[Episode],
    good: Tensor,
    config: ModelConfig,
    recipe: RecordedRecipe,
    stages: Stages,
    sibling: Model | None,
) -> Model:
    """`good` says which episodes are worth copying."""
    worth = torch.where(good, 1.0, FAILURE_WEIGHT)
    lengths = [len(episode.images) for episode in episodes]
    footage = Footage(torch.from_numpy(np.concatenate([one.images for one in episodes])), None, recipe.camera_range)
    batch_of = partial(augmented, footage, recipe)
    targets = torch.cat([_foretold(episode) for episode in episodes])
    targets = (targets - targets.mean(0)) / targets.std(0).clamp(min=MIN_SPREAD)
    # Where the robot is now is true of any episode. What it does next is worth learning only from good ones.
    weights = worth.repeat_interleave(torch.tensor(lengths))[:, None].repeat(1, targets.shape[1])
    weights[:, : len(config.observation.state)] = 1

    reader = stages.network(
        "encoder",
        lambda: StateReader(config, targets.shape[1], sibling),
        lambda net, progress: fit_reader(net, batch_of, targets, recipe, progress, weights),
    )
    with torch.no_grad():
        readings = torch.cat([reader(to_images(part)[:, None]) for part in footage.frames.split(64)])
    stages.begin("encoder errors")
    misreading_std = reading_errors(reader, batch_of, readings)

    def padded(rows: Sequence[object]) -> Tensor:
        return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True)

    rewards = padded([one.marked_rewards() for one in episodes])
    actions = padded([one.actions for one in episodes])
    data = {
        "states": padded(readings.split(lengths)),
        "robot_states": padded([episode.robot_states for episode in episodes]),
        "actions": actions,
        "labels": actions,
        # The planner's settings suit rewards of about this size.
        "rewards": rewards / (rewards.max() - rewards.min()).clamp(min=1e-6),
    }
    world_data = WorldData(data, padded([torch.ones(length - 1) for length in lengths]), worth, misreading_std)
    world = stages.network(
        "world",
        lambda: StateModel(config, data),
        lambda net, progress: fit_world(net, world_data, config, recipe.world_updates, progress),
    )
    model = Model(config, reader.chained(world.deployed_encoder()), world.deployed())
    return prepared(model, footage, episodes, recipe, stages, sibling) if recipe.prepare else model


def good_episodes(episodes: Sequence[Episode], config: ModelConfig, recipe: RecordedRecipe) -> Tensor:
    """Those that ended in success or, without marks, the better half by mean reward. Useless data is refused."""
    if max(len(episode.actions) for episode in episodes) < config.planner.horizon:
        raise ConfigError(f"No episode has the {config.planner.horizon} steps that the planner looks ahead.")
    if recipe.prepare:
        moving_spans(episodes, config)  # refuses now what would otherwise fail last
    marks = [episode.success[-1] for episode in episodes if episode.success is not None]
    if len(marks) < len(episodes):
        rewards = np.array([episode.marked_rewards().mean() for episode in episodes])
        marks = list(rewards >= np.median(rewards))
    if not any(marks):
        raise ConfigError("No episode ends in success, so there is nothing to copy. Record some that do.")
    return torch.from_numpy(np.array(marks))


def _foretold(episode: Episode) -> Tensor:
    """(frames, numbers). The robot's present state comes first."""
    now = np.arange(len(episode.images))
    last = len(episode.actions)
    later = (now + LATER_STEPS).clip(max=last)
    states = episode.robot_states
    actions = np.vstack([episode.actions, episode.actions[-1]])
    rewards = episode.marked_rewards()[(now - 1).clip(0), None]
    columns = states, states[later] - states, states[last] - states, actions, actions[later], rewards
    return torch.from_numpy(np.hstack(columns))
