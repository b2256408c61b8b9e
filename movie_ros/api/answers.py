"""What the routes answer with."""

from typing import Literal

from pydantic import BaseModel, Field

from movie_ros.api.checkups import Checkup, Verdict
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    AdaptationState,
    CameraReport,
    PolicyReport,
    RobotReport,
    StatusReport,
)


class AdaptationStatus(BaseModel):
    """A field is null until its node has reported. When that node falls silent, the field keeps its last value."""

    state: AdaptationState | Literal["offline"] = Field(description="`offline` while the adaptation node is silent.")
    reason: str | None = Field(None, description="Why learning is paused, or how to remount the camera.")
    method: str | None = None
    transitions: int | None = Field(None, description="Observation-action pairs received.")
    updates: int | None = None
    loss: float | None = Field(None, description="The method's own loss on recent transitions.")
    published_version: int | None = Field(None, description="Of the newest weights sent; 0 is none yet.")
    rollbacks: int | None = Field(None, description="Returns to the last good or the original weights.")
    view_shifted: bool | None = Field(None, description="Whether the camera has left the training view.")
    view_shift_px: float | None = Field(None, description="How far the work area has moved in the picture.")
    age_s: float | None = Field(None, description="Since the adaptation node last reported.")
    applied_version: int | None = Field(None, description="Of the weights in use, as the policy node reports it.")
    swaps: int | None = None
    refused_weights: int | None = Field(None, description="Packets that the policy node refused.")
    last_refusal: str | None = None
    device: str | None = Field(None, description="Where the policy really plans.")
    backend: str | None = None
    precision: str | None = None
    policy_warning: str | None = Field(None, description="A fast path that failed its start-up check, and is not used.")
    adapt_device: str | None = Field(None, description="Where adaptation really learns.")
    adapt_warning: str | None = Field(None, description="As `policy_warning`, for learning.")
    base_hash: str | None = Field(None, description="Identifies the policy's model.")
    policy_age_s: float | None = Field(None, description="Since the policy node last reported.")


def adaptation_status(board: ReportBoard, now_s: float) -> AdaptationStatus:
    fields: dict[str, object] = {}
    for report in (board.latest(PolicyReport), board.latest(AdaptationReport)):
        fields |= report.model_dump() if report else {}
    if not board.fresh(AdaptationReport, now_s):
        fields["state"] = "offline"
    ages_s = {"age_s": board.age_s(AdaptationReport, now_s), "policy_age_s": board.age_s(PolicyReport, now_s)}
    return AdaptationStatus.model_validate(fields | ages_s)


class Nodes(BaseModel):
    """A node's own report is null while it is silent, and for the robot in a simulation."""

    verdict: Verdict
    checkups: list[Checkup]
    camera: CameraReport | None
    policy: PolicyReport | None
    robot: RobotReport | None
    adaptation: AdaptationReport | None
    status: StatusReport | None


class Outcome(BaseModel):
    success: bool
    message: str = Field(description="What really happened, or why nothing did.")
