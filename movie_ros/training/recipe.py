"""The sizes of the fast recipe, and of its sibling for recorded episodes."""

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec
from movie_ros.model.config import BackboneConfig, Convolution, EncoderConfig, ModelConfig, PlannerConfig
from movie_ros.model.published import Kind

WIDTH, READER_WIDTH = 128, 128


class PreparingRecipe(Spec):
    localiser_updates: NonNegativeInt = 9000
    camera_range: float = Field(default=1.0, gt=0, le=1.5)  # scales the imagined camera moves


class RecordedRecipe(PreparingRecipe):
    # False trains plainly, as TD-MPC does: no imagined cameras, and nothing made for `live`.
    prepare: bool = True
    encoder_updates: PositiveInt = 9000
    world_updates: PositiveInt = 6000


class FastRecipe(RecordedRecipe):
    teacher_episodes: PositiveInt = 1200
    action_noise: PositiveFloat = 1.0  # scales the noise that varies the episodes
    reward_scale: PositiveFloat = 1.0  # large values would swamp the losses of the other heads
    planner_rounds: NonNegativeInt = 2
    planner_episodes: PositiveInt = 120  # per round
    # How much of the pull to the policy head those episodes keep. A hand with none only flails.
    practice_prior: float = Field(default=0.0, ge=0, le=1)
    world_refit_updates: PositiveInt = 7000  # per round
    frames: PositiveInt = 30000
    evaluation_episodes: PositiveInt = 10  # after each fit of the world
    test_episodes: PositiveInt = 50


VELOCITY_PLANNER = PlannerConfig(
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
# With dozens of joints, only small changes to the policy head's plan are worth sampling.
POSITION_PLANNER = VELOCITY_PLANNER.model_copy(
    update={
        "horizon": 3,
        "samples": 48,
        "policy_samples": 24,
        "elites": 12,
        "start_std": 0.05,
        "min_std": 0.02,
        "policy_std": 0.04,
        "prior_weight": 3.0,
    }
)


def model_config(task: str, observation: ObservationSpec, action: ActionSpec) -> ModelConfig:
    """A small TD-MPC, or MoDem if the policy reads the robot's state. It plans at most 0.2 GFLOP a step."""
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
    kind: Kind = "modem" if observation.state_is_input else "tdmpc"
    return ModelConfig(
        task=task,
        backbone=BackboneConfig(kind=kind, encoder=encoder, latent_size=50, width=WIDTH, activation="relu"),
        observation=observation.model_copy(update={"frame_stack": 1}),
        action=action,
        planner=VELOCITY_PLANNER if action.stop == "zero" else POSITION_PLANNER,
    )
