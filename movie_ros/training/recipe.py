"""The sizes of the fast recipe, and of its sibling for recorded episodes."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from movie_ros.core.names import MAX_STEPS
from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec
from movie_ros.model.config import BackboneConfig, Convolution, EncoderConfig, ModelConfig, PlannerConfig
from movie_ros.model.published import Kind

WIDTH = 128
READER_WIDTH = 128
MOST_SEARCHED_AXES = 6  # with more, wide samples almost never land on a good action
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]  # or updates
OptionalSteps = Annotated[int, Field(ge=0, le=MAX_STEPS)]
Episodes = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Scale = Annotated[float, Field(gt=0, le=1000)]


class VigmoRecipe(Spec):
    vigmo: Literal["off", "full", "const_aug", "conv", "curl", "mixing_only"] = "off"  # the last four are ablations
    overlay_folder: str = ""  # of pictures; without one they are drawn at random

    @model_validator(mode="after")
    def _overlays_are_used(self) -> "VigmoRecipe":
        if self.overlay_folder and self.vigmo in ("off", "conv"):
            raise ValueError(f"vigmo={self.vigmo} has no use for overlay_folder; leave it out, or set vigmo=full")
        return self


class PreparingRecipe(VigmoRecipe):
    # These recipes learn to see from single frames, so there is no slice to hold a draw constant over, and no rollout.
    vigmo: Literal["off", "full", "conv", "curl"] = "off"
    localiser_updates: OptionalSteps = 9000
    localiser_showings: int = Field(default=1, ge=1, le=1000)  # of each imagined view
    tint_std: float = Field(default=0.0, ge=0, le=1)  # of the logarithm of each colour's gain, as under a coloured lamp
    camera_range: float = Field(default=1.0, gt=0, le=1.5)  # scales the imagined camera moves


class RecordedRecipe(PreparingRecipe):
    # False trains plainly, as TD-MPC does: no imagined cameras, and nothing made for `live`.
    prepare: bool = True
    encoder_updates: Steps = 9000
    leftover_warp_std: Scale = 0.025  # of each homography entry: what the STN still gets wrong
    encoder_rate: Rate = 3e-3
    bfloat16: bool = False  # for the convolutions, if the processor has it
    showings: int = Field(default=1, ge=1, le=1000)  # of each imagined view, to the encoder
    world_updates: Steps = 6000


class EpisodesRecipe(RecordedRecipe):
    tabletop: bool = True  # follow coloured things, if the robot is an arm and the episodes show some


class FastRecipe(RecordedRecipe):
    frame_stack: int = Field(default=1, ge=1, le=4)  # more than one shows speeds
    planar: bool = False  # everything moves in one plane that faces the camera, not on a table
    shading_std: float = Field(default=0.0, ge=0, le=1)  # of the logarithm of brightness, across an imagined view
    replace_fixtures: bool = False  # ViGMO's overlays take the place of walls and tables too; for a fixed camera
    teacher_episodes: Episodes = 1200
    # Cuts training's episodes short, to see more starts.
    episode_steps: int | None = Field(default=None, ge=20, le=MAX_STEPS)
    action_noise: Scale = 1.0  # scales the noise that varies the episodes
    min_misreading_std: Scale = 0.03  # the world model bears errors of at least this size in the scene state
    # Below 1 for a teacher that itself bears misreading: copying it through noise would weaken its use of speeds.
    misreading_scale: Scale = 1.0
    reward_scale: Scale = 1.0  # large values would swamp the losses of the other heads
    # False for a teacher that itself bears the robot's delay, where the learned dynamics is too rough to see past it.
    look_past_delay: bool = True
    planner_rounds: int = Field(default=2, ge=0, le=100)
    planner_episodes: Episodes = 120  # per round
    # How much of the pull to the policy head those episodes keep. A hand with none only flails.
    practice_prior: float = Field(default=0.0, ge=0, le=1)
    prior_scale: Scale = 1.0  # scales that pull itself: a less exact encoder needs more
    world_refit_updates: Steps = 7000  # per round
    # Per round. Above 0, the planner's episodes are played from pixels, and the encoder learns from their frames too.
    encoder_refit_updates: OptionalSteps = 0
    cloning_updates: OptionalSteps = 0  # of the policy head alone, after each fit of the world
    # Above 0, that cloning asks the teacher about states that are misread by this much. It must read just those.
    relabelling_std: float = Field(default=0.0, ge=0, le=1)
    frames: int = Field(default=30000, ge=1, le=1_000_000)
    evaluation_episodes: Episodes = 10  # after each fit of the world
    test_episodes: Episodes = 50

    @model_validator(mode="after")
    def _planar_settings_are_used(self) -> "FastRecipe":
        for name in ("shading_std", "replace_fixtures"):
            if getattr(self, name) and not self.planar:
                raise ValueError(f"{name} is only for planar scenes; leave it out, or set planar=true")
        return self


WIDE_PLANNER = PlannerConfig(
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
# With many axes, only small changes to the policy head's plan are worth sampling.
NEAR_PLANNER = WIDE_PLANNER.model_copy(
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
# Under torque control a plan soon goes stale, so the search stays near the policy head's.
TORQUE_PLANNER = NEAR_PLANNER.model_copy(update={"discount": 0.95, "samples": 24, "policy_samples": 12, "elites": 8})


def model_config(
    task: str, observation: ObservationSpec, action: ActionSpec, frame_stack: int = 1, state_size: int = 0
) -> ModelConfig:
    """A small TD-MPC, or MoDem if the policy reads the robot's state. It plans at most 0.2 GFLOP a step.

    The frames of a stack are each read as a scene state of `state_size` numbers.
    """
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
    planner = WIDE_PLANNER if action.stop == "zero" and action.size <= MOST_SEARCHED_AXES else NEAR_PLANNER
    if frame_stack > 1:
        heads = {"frame_head": (READER_WIDTH, READER_WIDTH, state_size), "head": (WIDTH, WIDTH)}
        encoder = encoder.model_copy(update=heads)
        planner = TORQUE_PLANNER
    kind: Kind = "modem" if observation.state_is_input else "tdmpc"
    return ModelConfig(
        task=task,
        backbone=BackboneConfig(kind=kind, encoder=encoder, latent_size=50, width=WIDTH, activation="relu"),
        observation=observation.model_copy(update={"frame_stack": frame_stack}),
        action=action,
        planner=planner,
    )


def with_scaled_prior(config: ModelConfig, scale: float) -> ModelConfig:
    """With so many times its planner's pull to the policy head."""
    planner = config.planner.model_copy(update={"prior_weight": scale * config.planner.prior_weight})
    return config.model_copy(update={"planner": planner})
