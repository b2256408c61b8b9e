"""The contents of `model.json`."""

import math
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, JsonValue, PositiveInt, model_validator

from movie_ros.core import formats
from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec

SIMPLEX_SIZE = 8
MAX_LAYERS = 32
MAX_THINGS = 4
MAX_WEIGHTS = 10**9
MAX_FEATURE_MAP = 1 << 26  # numbers after one convolution
MAX_UNROLLED_STEPS = 512  # a compiled planner holds each one
MAX_IMAGINED_STEPS = 10**6  # in one decision; the published planners take up to 21,480
Width = Annotated[int, Field(ge=1, le=4096)]


class Convolution(Spec):
    channels: int = Field(ge=1, le=1024)
    kernel: int = Field(ge=1, le=31)
    stride: int = Field(default=1, ge=1, le=31)
    padding: int = Field(default=0, ge=0, le=31)

    def output_side(self, side: int) -> int:
        return (side + 2 * self.padding - self.kernel) // self.stride + 1


class EncoderConfig(Spec):
    convolutions: tuple[Convolution, ...] = Field(min_length=1, max_length=MAX_LAYERS)
    pixel_offset: float = 0.0  # subtracted after scaling to [0, 1]
    final_relu: bool = True
    # `keypoints` reduces each channel to the position of its peak (a spatial softmax).
    # `peaks` heeds only what is near the highest one, so that a lesser peak elsewhere cannot pull it aside.
    pooling: Literal["flatten", "keypoints", "peaks"] = "flatten"
    # Hidden widths of the MLP to the latent. Empty: one linear layer. Null: no layer at all.
    head: Annotated[tuple[Width, ...], Field(max_length=MAX_LAYERS)] | None = ()
    # If given, each frame goes by itself through the convolutions and then through layers of these sizes.
    frame_head: tuple[Width, ...] = Field(default=(), max_length=MAX_LAYERS)

    def feature_shapes(self, observation: ObservationSpec) -> list[tuple[int, int, int]]:
        """(channels, height, width) after each convolution."""
        height = observation.height_px
        width = observation.width_px
        shapes = []
        for layer in self.convolutions:
            height = layer.output_side(height)
            width = layer.output_side(width)
            shapes.append((layer.channels, height, width))
        return shapes

    def pooled_size(self, observation: ObservationSpec) -> int:
        channels, height, width = self.feature_shapes(observation)[-1]
        return channels * (height * width if self.pooling == "flatten" else 2)

    def head_inputs(self, observation: ObservationSpec) -> int:
        return self.frame_head[-1] * observation.frame_stack if self.frame_head else self.pooled_size(observation)


class BackboneConfig(Spec):
    kind: Literal["tdmpc", "modem", "tdmpc2", "tabletop"]
    encoder: EncoderConfig
    latent_size: Width
    width: Width
    # Of the tdmpc and modem heads. ELU is the published one; ReLU plans much faster on a CPU.
    activation: Literal["elu", "relu"] = "elu"
    value_heads: int = Field(default=2, ge=1, le=16)
    state_width: Width = 256
    things: int = Field(default=0, ge=0, le=MAX_THINGS)  # that a tabletop model follows


class PlannerConfig(Spec):
    """The defaults are TD-MPC's published settings. Zero iterations acts with the policy head alone."""

    horizon: int = Field(default=5, ge=1, le=64)
    iterations: int = Field(default=6, ge=0, le=64)
    samples: int = Field(default=512, ge=1, le=16384)
    policy_samples: int = Field(default=25, ge=1, le=4096)
    elites: PositiveInt = 64
    temperature: float = Field(default=0.5, gt=0, le=1e6)
    momentum: float = Field(default=0.1, ge=0, lt=1)
    discount: float = Field(default=0.99, gt=0, le=1)
    start_std: float = Field(default=2.0, gt=0, le=100)
    min_std: float = Field(default=0.05, gt=0, le=100)
    policy_std: float = Field(default=0.05, ge=0, le=100)
    # A cost on straying from the policy head's plan. It keeps the planner off false peaks of the value.
    prior_weight: float = Field(default=0.0, ge=0, le=1e6)
    execute: Literal["sampled_elite", "elite_mean"] = "sampled_elite"
    # These three trade exactness for time.
    precision: Literal["fp32", "tf32", "int8"] = "fp32"
    scored_share: float = Field(default=1.0, gt=0, le=1)  # of the samples; a quick fit prunes the others
    deadline_ms: float = Field(default=0.0, ge=0)  # starts no iteration that would end later; 0 is never

    @property
    def scored_samples(self) -> int:
        return min(max(round(self.scored_share * self.samples), 2), self.samples)

    @model_validator(mode="after")
    def _consistent(self) -> "PlannerConfig":
        if self.elites > self.scored_samples + self.policy_samples:
            raise ValueError("elites must not exceed scored_share x samples + policy_samples")
        if self.min_std > self.start_std:
            raise ValueError("min_std must not exceed start_std")
        unrolled = self.horizon * self.iterations
        if unrolled > MAX_UNROLLED_STEPS:
            raise ValueError(f"horizon x iterations is {unrolled:,}, over the limit of {MAX_UNROLLED_STEPS}")
        imagined = (self.samples + self.policy_samples) * unrolled
        if imagined > MAX_IMAGINED_STEPS:
            raise ValueError(
                f"(samples + policy_samples) x horizon x iterations is {imagined:,}, "
                f"over the limit of {MAX_IMAGINED_STEPS:,}"
            )
        return self


class ModelConfig(Spec):
    format_version: int = formats.MODEL.version
    task: str
    backbone: BackboneConfig
    observation: ObservationSpec
    action: ActionSpec
    planner: PlannerConfig
    training: dict[str, JsonValue] = Field(default_factory=dict)
    score: dict[str, JsonValue] = Field(default_factory=dict)
    # Of each tensor file in the folder, by name. Filled in on saving.
    sha256: dict[str, str] = Field(default_factory=dict)

    @property
    def least_weights(self) -> int:
        """Nearly all of the backbone's, counted without building it."""
        backbone = self.backbone
        encoder = self.backbone.encoder
        channels = pairwise([3, *(layer.channels for layer in encoder.convolutions)])
        kernels = (
            layer.kernel**2 * math.prod(pair) for layer, pair in zip(encoder.convolutions, channels, strict=True)
        )
        perceptrons = [[encoder.pooled_size(self.observation), *encoder.frame_head]]
        if encoder.head is not None:
            perceptrons.append([encoder.head_inputs(self.observation), *encoder.head, backbone.latent_size])
        # The dynamics, the reward, the policy and each value.
        perceptrons += [[backbone.latent_size, backbone.width, backbone.width]] * (3 + backbone.value_heads)
        return sum(kernels) + sum(math.prod(pair) for sizes in perceptrons for pair in pairwise(sizes))

    @model_validator(mode="after")
    def _sizes_fit(self) -> "ModelConfig":
        backbone = self.backbone
        encoder = self.backbone.encoder
        if min(min(shape) for shape in encoder.feature_shapes(self.observation)) < 1:
            raise ValueError("backbone.encoder.convolutions shrink the observation to nothing")
        if (largest := max(map(math.prod, encoder.feature_shapes(self.observation)))) > MAX_FEATURE_MAP:
            raise ValueError(f"a convolution gives {largest:,} numbers, over the limit of {MAX_FEATURE_MAP:,}")
        if self.least_weights > MAX_WEIGHTS:
            raise ValueError(f"backbone has {self.least_weights:,} weights or more, over the limit of {MAX_WEIGHTS:,}")
        if encoder.head is None and encoder.head_inputs(self.observation) != backbone.latent_size:
            raise ValueError(f"without a head, backbone.latent_size must be {encoder.head_inputs(self.observation)}")
        if backbone.kind == "tdmpc2" and backbone.latent_size % SIMPLEX_SIZE:
            raise ValueError(f"backbone.latent_size must be a multiple of {SIMPLEX_SIZE} for tdmpc2")
        if backbone.kind == "modem" and not self.observation.state_is_input:
            raise ValueError("modem needs observation.state_is_input")
        if backbone.kind == "tabletop":
            if not (backbone.things and self.observation.state_is_input and on_a_table(self.observation, self.action)):
                raise ValueError(
                    "tabletop needs things, state_is_input, and a state and an action that begin with x and y"
                )
            if 2 * backbone.things + len(self.observation.state) > backbone.latent_size:
                raise ValueError("backbone.latent_size must hold each thing's x and y, and the state")
        return self


def on_a_table(observation: ObservationSpec, action: ActionSpec) -> bool:
    """Whether the robot is an arm that knows where its tool is over the table, and is told how to move it there."""
    return observation.state_names[:2] == ["tcp_x", "tcp_y"] and [one.name for one in action.axes[:2]] == [
        "tcp_vx",
        "tcp_vy",
    ]
