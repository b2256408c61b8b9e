"""Trains a model by reinforcement learning from pixels, on one of our tasks or a user's Gymnasium environment."""

import math
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from movie_ros.core.environment import Environment
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.limits import require_memory
from movie_ros.core.paths import user_path
from movie_ros.core.progress import Show, show_nothing
from movie_ros.model.config import ModelConfig
from movie_ros.planning.backends import resolve_device
from movie_ros.recording.episodes import Episode, read_episodes
from movie_ros.runtimes.threads import one_thread
from movie_ros.training.acting import measure, random_policy
from movie_ros.training.job import fingerprint_of, training_job
from movie_ros.training.online.recipe import OnlineRecipe, online_config, online_recipe
from movie_ros.training.online.trainer import Trainer, timed_update_and_step
from sim_bridge.scoring import deliver_scored, score_model, score_sentence
from sim_bridge.tasks import TASKS, make_env

RECIPES = ("tdmpc", "modem", "tdmpc2", "vigmo")


def train(
    task: str,
    out: str | Path,
    *,
    recipe: str = "tdmpc",
    size: str = "reduced",
    data: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    show: Show = show_nothing,
) -> str:
    """Train a model on `task`, test it, and save it in `out`. After a kill, the same call resumes.

    The arguments are those of `movie-ros train`: `data` holds MoDem's demonstrations. Returns the score in words.
    """
    require_known("recipe", recipe, RECIPES)
    with training_job(out, [], seed=seed, device=device, overwrite=overwrite, show=show) as job:
        with closing(make_env(task)) as env:
            plan, config = _plan(task, recipe, size, settings or {}, job.device, env)
            demonstrations = _demonstrations(user_path(data), config) if data else []
            data_fields = fingerprint_of(demonstrations) if demonstrations else {}
            how = {"recipe": recipe, "size": size, **data_fields, **plan.model_dump()}
            stages = job.stages({"task": task, **how})
            model = Trainer(env, config, plan, stages, demonstrations).train()
            by_chance = measure(env, random_policy(config.action.size, np.random.default_rng(0)), plan.test_episodes)
        score = score_model(job, model, stages, plan.test_episodes, {})
        score["random_return"] = round(by_chance["return"], 2)
        about_reference = deliver_scored(job, model, stages, how, score)
    returns = f"Its mean return is {score['return']}, and a random policy's {score['random_return']}."
    return f"{score_sentence(score, {})} {returns} {about_reference}"


def estimate_cost_s(
    task: str, recipe: str, size: str, settings: Mapping[str, object], device: str
) -> tuple[float, float]:
    """Of the whole training, and of one step of the model that it makes."""
    device = resolve_device(device)
    with closing(make_env(task)) as env, one_thread():
        plan, config = _plan(task, recipe, size, settings, device, env)
        update_s, step_s = timed_update_and_step(env, config, plan, device)
    evaluations = plan.steps // plan.evaluate_every_steps
    test_steps = (evaluations * plan.evaluation_episodes + plan.test_episodes) * env.episode_steps
    return plan.steps * (update_s + step_s) + test_steps * step_s, step_s


def _plan(
    task: str, recipe: str, size: str, settings: Mapping[str, object], device: str, env: Environment
) -> tuple[OnlineRecipe, ModelConfig]:
    """It also has `env` give the model's picture size."""
    plan = online_recipe(recipe, size, env.episode_steps, settings)
    least_frames = TASKS[task].least_frames if task in TASKS else 1
    config = plan.applied_to(online_config(recipe, size, task, env, least_frames))
    if device == "cpu":
        frames = plan.batch * (config.planner.horizon + 1) * config.observation.frame_stack
        numbers = frames * math.prod(config.observation.frame_shape)
        require_memory(numbers * torch.float32.itemsize, f"batch={plan.batch}")
    env.observation_spec = config.observation
    return plan, config


def _demonstrations(data: Path, config: ModelConfig) -> list[Episode]:
    episodes = read_episodes(data, config.observation, config.action, marked=True)
    if episodes[0].rewards is None:
        raise ConfigError(f"{data}: MoDem's demonstrations need rewards, on the same scale as the task's.")
    return episodes
