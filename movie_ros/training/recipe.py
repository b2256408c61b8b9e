"""The fast recipe's sizes."""

from pydantic import PositiveInt

from movie_ros.core.environment import Environment
from movie_ros.core.specs import Spec
from movie_ros.model.config import BackboneConfig, Convolution, EncoderConfig, ModelConfig, PlannerConfig

WIDTH, READER_WIDTH = 128, 128


class Recipe(Spec):
    # False trains plainly, as TD-MPC does: no imagined cameras, and nothing made for `live`.
    prepare: bool = True
    teacher_episodes: PositiveInt = 1200
    world_updates: PositiveInt = 6000
    planner_rounds: PositiveInt = 2
    planner_episodes: PositiveInt = 120  # per round
    world_refit_updates: PositiveInt = 7000  # per round
    frames: PositiveInt = 30000
    encoder_updates: PositiveInt = 9000
    localiser_updates: PositiveInt = 9000
    test_episodes: PositiveInt = 50


def model_config(task: str, env: Environment) -> ModelConfig:
    """A small TD-MPC that plans about 0.2 GFLOP a step."""
    encoder = EncoderConfig(
        convolutions=(
            Convolution(channels=16, kernel=5, stride=2, padding=2),
            Convolution(channels=24, kernel=3, stride=2, padding=1),
            Convolution(channels=24, kernel=3, padding=1),
            Convolution(channels=24, kernel=3, padding=1),
            Convolution(channels=16, kernel=1),
        ),
        pixel_offset=0.5,
        final_relu=False,
        pooling="keypoints",
        head=(READER_WIDTH, READER_WIDTH, WIDTH, WIDTH),
    )
    planner = PlannerConfig(
        iterations=2,
        samples=136,
        policy_samples=8,
        elites=16,
        temperature=5.0,
        momentum=0.0,
        discount=0.9,
        start_std=0.7,
        min_std=0.1,
        policy_std=0.1,
        prior_weight=0.7,
        execute="elite_mean",
    )
    return ModelConfig(
        task=task,
        backbone=BackboneConfig(kind="tdmpc", encoder=encoder, latent_size=50, width=WIDTH, activation="relu"),
        observation=env.observation_spec,
        action=env.action_spec,
        planner=planner,
    )
