"""The published recipes' settings, and their reduced counterparts."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field

from movie_ros.core.environment import Environment
from movie_ros.core.errors import require_known
from movie_ros.core.settings import overridden
from movie_ros.model.config import ModelConfig
from movie_ros.model.published import MEDIUM, PUBLISHED, REDUCED, config_of, published_planner
from movie_ros.training.recipe import Episodes, OptionalSteps, Rate, Steps, VigmoRecipe

SIZES = {"reduced": REDUCED, "medium": MEDIUM, "published": PUBLISHED}
MEDIUM_PLANNER = {"horizon": 3, "iterations": 3, "samples": 96, "policy_samples": 8, "elites": 12}


class OnlineRecipe(VigmoRecipe):
    """The defaults are TD-MPC's published ones. A step is one decision."""

    steps: Steps = 1_000_000
    seed_steps: Steps = 5000  # before planning begins; as many updates follow at once
    seed_tries: int = Field(default=1, ge=1, le=1000)  # each of their episodes is the best of so many
    batch: int = Field(default=256, ge=2, le=4096)
    rate: Rate = 3e-4
    encoder_rate: Rate | None = None  # by default, the paper's share of `rate`
    cooling_steps: OptionalSteps = 0  # the last ones, over which the rates fall to zero
    bfloat16: bool = False  # for the encoder, if the processor has it
    thin_targets: bool = False  # TD-MPC and MoDem: encode the later steps of fewer slices
    rare_reward: bool = False  # seed with rhythms, but for MoDem; pass values back faster, but for TD-MPC2
    # These two become the planner's. By default they are the paper's.
    discount: float | None = Field(default=None, gt=0, lt=1)
    prior_weight: float | None = Field(default=None, ge=0, le=1e6)
    replay_steps: Steps = 1_000_000
    anneal_steps: Steps = 25_000  # of the planner's horizon and least spread
    cloning_passes: int = Field(default=2, ge=0, le=10_000)  # MoDem's first phase: updates per demonstrated step
    evaluate_every_steps: Steps = 10_000
    evaluation_episodes: Episodes = 10
    test_episodes: Episodes = 50

    def applied_to(self, config: ModelConfig) -> ModelConfig:
        changes = self.model_dump(include={"discount", "prior_weight"}, exclude_none=True)
        return config.model_copy(update={"planner": config.planner.model_copy(update=changes)})


def online_recipe(kind: str, size: str, episode_steps: int, settings: Mapping[str, object] = {}) -> OnlineRecipe:
    require_known("size", size, SIZES)
    own = {"vigmo": "full"} if kind == "vigmo" else {}
    return overridden(_defaults(kind, size, episode_steps), {**own, **settings}, "training setting")


def _defaults(kind: str, size: str, episode_steps: int) -> OnlineRecipe:
    if size == "reduced":
        return OnlineRecipe(
            steps=4000, seed_steps=1000, batch=32, rate=1e-3, anneal_steps=2000, evaluate_every_steps=1000
        )
    if size == "medium":
        return OnlineRecipe(
            steps=50_000,
            seed_steps=2500,
            batch=32,
            rate=1e-3,
            encoder_rate=3e-4,  # at the heads' rate, most channels of the first convolution die
            anneal_steps=10_000,
            bfloat16=True,
            thin_targets=kind in ("tdmpc", "modem"),
        )
    if kind == "modem":
        return OnlineRecipe(steps=100_000)
    return OnlineRecipe() if kind == "tdmpc" else OnlineRecipe(seed_steps=max(1000, 5 * episode_steps))


def online_config(kind: str, size: str, task: str, env: Environment, least_frames: int = 1) -> ModelConfig:
    kind = "tdmpc2" if kind == "vigmo" else kind
    planner = published_planner(kind, env.action_spec.size, env.episode_steps)
    if size == "medium":
        planner = planner.model_copy(update=MEDIUM_PLANNER)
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
