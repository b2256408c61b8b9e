"""The published recipes' settings, and their reduced counterparts."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from movie_ros.core.environment import Environment
from movie_ros.core.errors import require_known
from movie_ros.core.settings import overridden
from movie_ros.model.config import ModelConfig
from movie_ros.model.published import PUBLISHED, REDUCED, config_of, published_planner
from movie_ros.training.recipe import VigmoRecipe

SIZES = {"reduced": REDUCED, "published": PUBLISHED}


class OnlineRecipe(VigmoRecipe):
    """The defaults are TD-MPC's published ones. A step is one decision."""

    steps: PositiveInt = 1_000_000
    seed_steps: PositiveInt = 5000  # before planning begins; as many updates follow at once
    batch: int = Field(default=256, ge=2, le=4096)
    rate: PositiveFloat = 3e-4
    replay_steps: PositiveInt = 1_000_000
    anneal_steps: PositiveInt = 25_000  # of the planner's horizon and least spread
    cloning_passes: NonNegativeInt = 2  # MoDem's first phase: updates per demonstrated step
    evaluate_every_steps: PositiveInt = 10_000
    evaluation_episodes: PositiveInt = 10
    test_episodes: PositiveInt = 50


def online_recipe(kind: str, size: str, episode_steps: int, settings: Mapping[str, str] = {}) -> OnlineRecipe:
    require_known("size", size, SIZES)
    own = {"vigmo": "full"} if kind == "vigmo" else {}
    return overridden(_defaults(kind, size, episode_steps), {**own, **settings}, "training setting")


def _defaults(kind: str, size: str, episode_steps: int) -> OnlineRecipe:
    if size == "reduced":
        return OnlineRecipe(
            steps=4000, seed_steps=1000, batch=32, rate=1e-3, anneal_steps=2000, evaluate_every_steps=1000
        )
    if kind == "modem":
        return OnlineRecipe(steps=100_000)
    return OnlineRecipe() if kind == "tdmpc" else OnlineRecipe(seed_steps=max(1000, 5 * episode_steps))


def online_config(kind: str, size: str, task: str, env: Environment, least_frames: int = 1) -> ModelConfig:
    kind = "tdmpc2" if kind == "vigmo" else kind
    planner = published_planner(kind, env.action_spec.size, env.episode_steps)
    if size == "reduced":
        fewer = {"horizon": 3, "iterations": 3, "samples": 64, "policy_samples": 4, "elites": 8}
        planner = planner.model_copy(update=fewer | {"discount": min(planner.discount, 0.95)})
    sizes = SIZES[size][kind]
    return config_of(
        replace(sizes, frame_stack=max(sizes.frame_stack, least_frames)),
        task,
        env.observation_spec,
        env.action_spec,
        planner,
    )
