"""TD-MPC, MoDem and TD-MPC2 as their papers size them."""

from dataclasses import dataclass, replace
from typing import Literal

from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.model.config import BackboneConfig, Convolution, EncoderConfig, ModelConfig, PlannerConfig

Kind = Literal["tdmpc", "modem", "tdmpc2"]
MANY_ACTIONS = 20  # from here on MoDem and TD-MPC2 plan for two more iterations


@dataclass(frozen=True)
class Sizes:
    kind: Kind
    side_px: int
    frame_stack: int
    convolutions: tuple[tuple[int, int], ...]  # kernel and stride
    latent_size: int = 50
    channels: int = 32
    width: int = 512
    value_heads: int = 2
    state_width: int = 256


_FOUR = ((7, 2), (5, 2), (3, 2), (3, 2))
PUBLISHED = {
    "tdmpc": Sizes("tdmpc", 84, 3, _FOUR),
    "modem": Sizes("modem", 224, 2, (*_FOUR, (3, 2), (3, 2))),
    "tdmpc2": Sizes("tdmpc2", 64, 3, (*_FOUR[:3], (3, 1)), latent_size=512, value_heads=5),
}
# What one CPU core can train.
REDUCED = {
    "tdmpc": Sizes("tdmpc", 64, 1, _FOUR, channels=16, width=128),
    "modem": Sizes("modem", 64, 1, _FOUR, channels=16, width=128, state_width=128),
    "tdmpc2": replace(PUBLISHED["tdmpc2"], frame_stack=1, channels=8, latent_size=128, width=128, value_heads=2),
}
# The papers' own input, on networks that one core trains in hours.
MEDIUM = {kind: replace(sizes, channels=16, width=256) for kind, sizes in PUBLISHED.items()}
MEDIUM["tdmpc2"] = replace(MEDIUM["tdmpc2"], latent_size=256, value_heads=2)


def published_planner(kind: str, action_size: int, episode_steps: int) -> PlannerConfig:
    """As at the end of training."""
    iterations = 8 if kind != "tdmpc" and action_size >= MANY_ACTIONS else 6
    if kind != "tdmpc2":
        return PlannerConfig(iterations=iterations)
    discount = min(max(1 - 5 / episode_steps, 0.95), 0.995)
    return PlannerConfig(
        horizon=3, iterations=iterations, samples=488, policy_samples=24, momentum=0.0, discount=discount
    )


def config_of(
    sizes: Sizes, task: str, observation: ObservationSpec, action: ActionSpec, planner: PlannerConfig
) -> ModelConfig:
    if sizes.kind == "modem" and not observation.state:
        raise ConfigError(f"MoDem reads the robot's state, and {task} has none. Use tdmpc or tdmpc2.")
    seen = {"height_px": sizes.side_px, "width_px": sizes.side_px, "frame_stack": sizes.frame_stack}
    with explained(f"These sizes make no {sizes.kind} model"):
        layers = [
            Convolution(channels=sizes.channels, kernel=kernel, stride=step) for kernel, step in sizes.convolutions
        ]
        encoder = EncoderConfig(convolutions=tuple(layers))
        if sizes.kind == "tdmpc2":
            encoder = encoder.model_copy(update={"pixel_offset": 0.5, "final_relu": False, "head": None})
        backbone = BackboneConfig(
            kind=sizes.kind,
            encoder=encoder,
            latent_size=sizes.latent_size,
            width=sizes.width,
            value_heads=sizes.value_heads,
            state_width=sizes.state_width,
        )
        observation = ObservationSpec(**seen, state=observation.state, state_is_input=sizes.kind == "modem")
        return ModelConfig(task=task, backbone=backbone, observation=observation, action=action, planner=planner)
