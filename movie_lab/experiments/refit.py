"""A model whose dynamics alone is fitted again, on its own latents of the training view and with no reward."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.environment import Frame, Vector, episode_seed
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model, load_model, save_model
from movie_ros.model.world import WorldModel
from movie_ros.recording.episodes import Episode, Policy, record
from movie_ros.training.acting import planning_policy, rhythmic_policy
from movie_ros.training.optimise import minimise
from sim_bridge.tasks import make_env

EPISODES = 60
HELD_OUT_EPISODES = 6
EPISODE_STEPS = 120
RHYTHMIC_EVERY = 3  # episodes
ACTION_NOISE_STD = 0.5
UPDATES = 4000
BATCH = 128
RATE = 1e-3


def _episodes(model: Model) -> list[Episode]:
    rng = np.random.default_rng(0)
    size = model.config.action.size
    head = planning_policy(model.with_planner(model.config.planner.model_copy(update={"iterations": 0})))

    def noisy_head(step: int, frame: Frame, state: Vector) -> Vector | None:
        action = head(step, frame, state)
        noise = ACTION_NOISE_STD * rng.standard_normal(size, np.float32)
        return None if action is None else np.clip(noise + action, -1, 1)

    def policy(number: int) -> Policy:
        return rhythmic_policy(size, rng) if number % RHYTHMIC_EVERY == 0 else noisy_head

    with closing(make_env(model.config.task)) as env:
        env.episode_steps = EPISODE_STEPS
        return [record(env, policy(number), episode_seed(1, number, training=True)) for number in range(EPISODES)]


@torch.no_grad()
def latents_of(eyes: Eyes, episodes: list[Episode], frame_stack: int) -> Tensor:
    """(episodes, steps + 1, latent size), of equally long episodes."""
    stacks = (np.arange(len(episodes[0].images))[:, None] + np.arange(1 - frame_stack, 1)).clip(0)
    return torch.stack([eyes(torch.from_numpy(episode.images[stacks])) for episode in episodes])


def _rollouts(world: WorldModel, latents: Tensor, actions: Tensor, horizon: int, count: int) -> tuple[Tensor, Tensor]:
    """The latents that are predicted and those that were seen, each (horizon + 1, count, latent size)."""
    episode = torch.randint(len(latents), (count,))
    steps = torch.randint(EPISODE_STEPS - horizon + 1, (count,)) + torch.arange(horizon + 1)[:, None]
    seen = latents[episode, steps]
    predicted = [seen[0]]
    for action in actions[episode, steps[:-1]]:
        predicted.append(world.next(predicted[-1], action))
    return torch.stack(predicted), seen


def save_refitted(source: Path, out: Path) -> dict[str, float]:
    """Returns the error over the planner's horizon, as a share of the motion, on held-out episodes."""
    torch.manual_seed(0)
    model = load_model(source)
    horizon = model.config.planner.horizon
    episodes = _episodes(model)
    latents = latents_of(Eyes(model), episodes, model.config.observation.frame_stack)
    actions = torch.from_numpy(np.stack([episode.actions for episode in episodes]))

    def loss() -> Tensor:
        predicted, seen = _rollouts(
            model.world, latents[HELD_OUT_EPISODES:], actions[HELD_OUT_EPISODES:], horizon, BATCH
        )
        return (predicted - seen).square().mean()

    def error_per_motion() -> float:
        predicted, seen = _rollouts(
            model.world, latents[:HELD_OUT_EPISODES], actions[:HELD_OUT_EPISODES], horizon, 2000
        )
        error, motion = ((other - seen[-1]).norm(dim=-1).mean() for other in (predicted[-1], seen[0]))
        return float((error / motion).item())

    before = error_per_motion()
    minimise(loss, model.world.dynamics.requires_grad_().parameters(), UPDATES, RATE, lambda *_: None)
    save_model(model, out)
    return {"before": before, "after": error_per_motion()}
