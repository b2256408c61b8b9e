"""Policies for a model that is still in training, and how well they do."""

from collections import deque
from statistics import fmean

import numpy as np
import torch

from movie_ros.core.environment import Environment, Frame, Vector, episode_seed
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images
from movie_ros.planning.planner import Planner
from movie_ros.recording.episodes import Policy, record

# Seeds of the training stream that no run can be given, so these episodes are neither trained nor tested on.
VALIDATION_SEED = 2**31
RHYTHM_PERIOD_RANGE_STEPS = 8, 64
RHYTHM_AMPLITUDE = 2.0  # so that an axis is mostly at its limit
RHYTHM_NOISE_STD = 0.5


def random_policy(action_size: int, rng: np.random.Generator) -> Policy:
    return lambda *_: rng.uniform(-1, 1, action_size).astype(np.float32)


def rhythmic_policy(action_size: int, rng: np.random.Generator) -> Policy:
    """Each axis swings from end to end at a random period. Unlike white noise, that can build up a body's energy."""
    shortest, longest = RHYTHM_PERIOD_RANGE_STEPS
    period_steps = np.exp(rng.uniform(np.log(shortest), np.log(longest), action_size))
    phase = rng.random(action_size)

    def policy(step: int, frame: Frame, state: Vector) -> Vector:
        swing = RHYTHM_AMPLITUDE * np.sin(2 * np.pi * (step / period_steps + phase))
        return np.asarray(rng.normal(swing, RHYTHM_NOISE_STD).clip(-1, 1), np.float32)

    return policy


def planning_policy(model: Model, device: str = "cpu", exploration: np.random.Generator | None = None) -> Policy:
    """`model` is on `device`. With `exploration`, noise as wide as the planner's doubt is added."""
    # A young model values all plans alike, so two devices pick different ones and a check against the CPU would fail.
    planner = Planner(model.world, model.config, device, "graph" if device == "cuda" else "torch", checked=False)
    stack_size = model.config.observation.frame_stack
    frames: deque[Frame] = deque(maxlen=stack_size)

    @torch.no_grad()
    def policy(step: int, frame: Frame, state: Vector) -> Vector | None:
        if step == 0:
            planner.reset(int(exploration.integers(2**63)) if exploration else 0)
        frames.extend([frame] * (1 if step else stack_size))
        features = model.encoder(to_images(torch.from_numpy(np.stack(frames)).to(device))[None])[0]
        action = planner.plan(model.world.latent(features, torch.from_numpy(state).to(device)).cpu().numpy())
        if action is not None and exploration:
            action = (action + planner.spread * exploration.standard_normal(len(action), np.float32)).clip(-1, 1)
        return action

    return policy


def measure(env: Environment, policy: Policy, episodes: int) -> dict[str, float]:
    seeds = (episode_seed(VALIDATION_SEED, number, training=True) for number in range(episodes))
    runs = [record(env, policy, seed, delayed=True) for seed in seeds]
    measures = {"return": fmean(run.marked_rewards().sum() for run in runs)}
    if successes := [run.success[-1] for run in runs if run.success is not None]:
        measures["success"] = fmean(successes)
    return measures
