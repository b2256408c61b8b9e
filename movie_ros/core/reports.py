"""What each node says of itself on the `report` topic, five times a second."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

REPORT_PERIOD_S = 0.2
AdaptationState = Literal[
    "starting", "off", "waiting", "paused", "learning", "steady", "recovering", "recovered", "unrecoverable"
]


class _Report(BaseModel):
    """Unknown fields are ignored, so that nodes of a later release can add some."""

    format_version: Literal[1] = 1


class CameraReport(_Report):
    node: Literal["camera"] = "camera"
    frames: int
    frame_age_s: float | None


class PolicyReport(_Report):
    node: Literal["policy"] = "policy"
    device: str
    backend: str
    precision: str
    policy_warning: str | None
    base_hash: str
    actions: int
    action_age_s: float | None = Field(description="Since the last action that was not a stop.")
    stops: int = Field(description="Frames answered with a stop.")
    last_stop: str | None
    applied_version: int
    swaps: int
    refused_weights: int
    last_refusal: str | None


class AdaptationReport(_Report):
    node: Literal["adaptation"] = "adaptation"
    state: AdaptationState
    reason: str | None
    method: str
    adapt_device: str
    adapt_warning: str | None
    transitions: int
    updates: int
    loss: float | None
    published_version: int
    rollbacks: int
    view_shifted: bool | None
    view_shift_px: float | None
    cpu_s: float


class StatusReport(_Report):
    node: Literal["status"] = "status"
    url: str


Report = CameraReport | PolicyReport | AdaptationReport | StatusReport
REPORT: TypeAdapter[Report] = TypeAdapter(Annotated[Report, Field(discriminator="node")])
