"""The contents of `model.json`."""

from typing import Literal

from pydantic import Field, JsonValue, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec

FORMAT_VERSION = 1
SIMPLEX_SIZE = 8


class Convolution(Spec):
    channels: int = Field(ge=1, le=1024)
    kernel: int = Field(ge=1, le=31)
    stride: PositiveInt = 1
    padding: NonNegativeInt = 0

    def output_side(self, side: int) -> int:
        return (side + 2 * self.padding - self.kernel) // self.stride + 1


class EncoderConfig(Spec):
    convolutions: tuple[Convolution, ...] = Field(min_length=1)
    pixel_offset: float = 0.0  # subtracted after scaling to [0, 1]
    final_relu: bool = True
    # `keypoints` reduces each channel to the position of its peak (a spatial softmax).
    pooling: Literal["flatten", "keypoints"] = "flatten"
    # Hidden widths of the MLP to the latent. Empty: one linear layer. Null: no layer at all.
    head: tuple[PositiveInt, ...] | None = ()
    # If given, each frame goes by itself through the convolutions and then through layers of these sizes.
    frame_head: tuple[PositiveInt, ...] = ()

    def feature_shapes(self, observation: ObservationSpec) -> list[tuple[int, int, int]]:
        """(channels, height, width) after each convolution."""
        height, width, shapes = observation.height_px, observation.width_px, []
        for layer in self.convolutions:
            height, width = layer.output_side(height), layer.output_side(width)
            shapes.append((layer.channels, height, width))
        return shapes

    def pooled_size(self, observation: ObservationSpec) -> int:
        channels, height, width = self.feature_shapes(observation)[-1]
        return channels * (2 if self.pooling == "keypoints" else height * width)

    def head_inputs(self, observation: ObservationSpec) -> int:
        return self.frame_head[-1] * observation.frame_stack if self.frame_head else self.pooled_size(observation)


class BackboneConfig(Spec):
    kind: Literal["tdmpc", "modem", "tdmpc2"]
    encoder: EncoderConfig
    latent_size: int = Field(ge=1, le=4096)
    width: int = Field(ge=1, le=4096)
    # Of the tdmpc and modem heads. ELU is the published one; ReLU plans much faster on a CPU.
    activation: Literal["elu", "relu"] = "elu"
    value_heads: int = Field(default=2, ge=1, le=16)
    state_width: int = Field(default=256, ge=1, le=4096)


class PlannerConfig(Spec):
    """The defaults are TD-MPC's published settings. Zero iterations acts with the policy head alone."""

    horizon: int = Field(default=5, ge=1, le=64)
    iterations: int = Field(default=6, ge=0, le=64)
    samples: int = Field(default=512, ge=1, le=16384)
    policy_samples: int = Field(default=25, ge=1, le=4096)
    elites: PositiveInt = 64
    temperature: PositiveFloat = 0.5
    momentum: float = Field(default=0.1, ge=0, lt=1)
    discount: float = Field(default=0.99, gt=0, le=1)
    start_std: PositiveFloat = 2.0
    min_std: PositiveFloat = 0.05
    policy_std: float = Field(default=0.05, ge=0)
    # A cost on straying from the policy head's plan. It keeps the planner off false peaks of the value.
    prior_weight: float = Field(default=0.0, ge=0)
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
        return self


class ModelConfig(Spec):
    format_version: int = FORMAT_VERSION
    task: str
    backbone: BackboneConfig
    observation: ObservationSpec
    action: ActionSpec
    planner: PlannerConfig
    training: dict[str, JsonValue] = Field(default_factory=dict)
    score: dict[str, JsonValue] = Field(default_factory=dict)
    # Of each tensor file in the folder, by name. Filled in on saving.
    sha256: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _sizes_fit(self) -> "ModelConfig":
        backbone, encoder = self.backbone, self.backbone.encoder
        if min(min(shape) for shape in encoder.feature_shapes(self.observation)) < 1:
            raise ValueError("backbone.encoder.convolutions shrink the observation to nothing")
        if encoder.head is None and encoder.head_inputs(self.observation) != backbone.latent_size:
            raise ValueError(f"without a head, backbone.latent_size must be {encoder.head_inputs(self.observation)}")
        if backbone.kind == "tdmpc2" and backbone.latent_size % SIMPLEX_SIZE:
            raise ValueError(f"backbone.latent_size must be a multiple of {SIMPLEX_SIZE} for tdmpc2")
        if backbone.kind == "modem" and not self.observation.state_is_input:
            raise ValueError("modem needs observation.state_is_input")
        return self
