"""What a model sees and what it commands."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, model_validator

ImageSide = Annotated[int, Field(ge=16, le=1024)]


class Spec(BaseModel):
    """Frozen and checked once; a misspelt field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Channel(Spec):
    name: str
    unit: str


class Axis(Channel):
    """One action axis: -1 commands `low` and +1 commands `high`, in `unit`."""

    low: float
    high: float


class ObservationSpec(Spec):
    height_px: ImageSide
    width_px: ImageSide
    frame_stack: int = Field(default=1, ge=1, le=16)
    # What the robot senses of itself. Adaptation may read it even when the policy does not.
    state: tuple[Channel, ...] = ()
    state_is_input: bool = False

    @model_validator(mode="after")
    def _input_state_exists(self) -> "ObservationSpec":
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
    axes: tuple[Axis, ...] = Field(min_length=1)
    period_s: PositiveFloat
    stop: Literal["zero", "hold"]
    # Whole periods that usually pass between a frame and the effect of its action.
    delay_steps: NonNegativeInt = 0
    # The robot's speed and acceleration caps, as Euclidean norms of the action in [-1, 1].
    max_norm: PositiveFloat | None = None
    max_change_per_step: PositiveFloat | None = None

    @property
    def size(self) -> int:
        return len(self.axes)

    def in_units(self, action: ArrayLike) -> NDArray[np.float64]:
        low, high = np.array([(axis.low, axis.high) for axis in self.axes]).T
        return np.asarray(low + (np.clip(action, -1, 1) + 1) / 2 * (high - low), np.float64)

    def scaled(self, in_units: ArrayLike) -> NDArray[np.float32]:
        low, high = np.array([(axis.low, axis.high) for axis in self.axes]).T
        return np.asarray(2 * (in_units - low) / (high - low) - 1, np.float32)

    @property
    def period_ns(self) -> int:
        return round(self.period_s * 1e9)
