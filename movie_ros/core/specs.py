"""What a model sees and what it commands."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator

ImageSide = Annotated[int, Field(ge=16, le=1024)]
MAX_CHANNELS = 1024
MIN_PERIOD_S = 1e-6
MAX_PERIOD_S = 2.0


class Spec(BaseModel):
    """Frozen and checked once; a misspelt field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Channel(Spec):
    name: str = Field(min_length=1)
    unit: str


def _require_distinct(channels: tuple[Channel, ...]) -> None:
    for name, count in Counter(channel.name for channel in channels).items():
        if count > 1:
            raise ValueError(f"{name!r} is named {count} times; give each its own name")


class Axis(Channel):
    """One action axis: -1 commands `low` and +1 commands `high`, in `unit`."""

    low: float
    high: float

    @model_validator(mode="after")
    def _ordered(self) -> "Axis":
        if self.low >= self.high:
            raise ValueError(f"axis {self.name!r} has low {self.low:g} and high {self.high:g}; low must be below high")
        return self


class ObservationSpec(Spec):
    height_px: ImageSide
    width_px: ImageSide
    frame_stack: int = Field(default=1, ge=1, le=16)
    # What the robot senses of itself. Adaptation may read it even when the policy does not.
    state: tuple[Channel, ...] = Field(default=(), max_length=MAX_CHANNELS)
    state_is_input: bool = False

    @model_validator(mode="after")
    def _state_is_usable(self) -> "ObservationSpec":
        _require_distinct(self.state)
        if self.state_is_input and not self.state:
            raise ValueError("state_is_input needs at least one channel in state")
        return self

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.height_px, self.width_px, 3

    @property
    def state_names(self) -> list[str]:
        return [channel.name for channel in self.state]


class ActionSpec(Spec):
    axes: tuple[Axis, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    period_s: float
    stop: Literal["zero", "hold"]
    # Whole periods that usually pass between a frame and the effect of its action.
    delay_steps: int = Field(default=0, ge=0, le=64)
    # The robot's speed and acceleration caps, as Euclidean norms of the `capped` axes in [-1, 1].
    max_norm: PositiveFloat | None = None
    max_change_per_step: PositiveFloat | None = None

    @field_validator("axes")
    @classmethod
    def _axes_are_distinct(cls, axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
        _require_distinct(axes)
        return axes

    @field_validator("period_s")
    @classmethod
    def _period_is_plausible(cls, period_s: float) -> float:
        if not MIN_PERIOD_S <= period_s <= MAX_PERIOD_S:
            raise ValueError(f"a control period is from a microsecond to {MAX_PERIOD_S:g} seconds; 25 Hz is 0.04")
        return period_s

    @property
    def size(self) -> int:
        return len(self.axes)

    @property
    def capped(self) -> list[bool]:
        """Which axes the caps cover: a tool's linear velocity, if the action has one, and otherwise all."""
        linear = [axis.name.startswith("tcp_v") for axis in self.axes]
        return linear if any(linear) else [True] * self.size

    def in_units(self, action: ArrayLike) -> NDArray[np.float64]:
        """(..., axes) in [-1, 1] to each axis's own unit."""
        low, high = np.array([(axis.low, axis.high) for axis in self.axes]).T
        return np.asarray(low + (np.clip(action, -1, 1) + 1) / 2 * (high - low), np.float64)

    def scaled(self, in_units: ArrayLike) -> NDArray[np.float32]:
        """The inverse of `in_units`."""
        low, high = np.array([(axis.low, axis.high) for axis in self.axes]).T
        return np.asarray(2 * (in_units - low) / (high - low) - 1, np.float32)

    @property
    def period_ns(self) -> int:
        return round(self.period_s * 1e9)
