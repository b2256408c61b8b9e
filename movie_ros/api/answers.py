"""What the routes answer with."""

from typing import Literal

from pydantic import BaseModel, Field

from movie_ros.api.checkups import Checkup, Verdict
from movie_ros.api.results import Task
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    AdaptationState,
    CameraReport,
    CorrectorReport,
    PolicyReport,
    RobotReport,
    StatusReport,
)


class AdaptationStatus(BaseModel):
    """A field is null until its node has reported. When that node falls silent, the field keeps its last value."""

    state: AdaptationState | Literal["offline"] = Field(description="`offline` while the adaptation node is silent.")
    verdict: Verdict | None = Field(None, description="Whether all is well, which `state` alone does not say.")
    reason: str | None = Field(None, description="Why learning is paused, or how to remount the camera.")
    method: str | None = Field(None, description="How it adapts.")
    transitions: int | None = Field(None, description="Observation-action pairs received.")
    updates: int | None = Field(None, description="Pieces of learning done.")
    loss: float | None = Field(None, description="The method's own; null unless measured on the present view.")
    published_version: int | None = Field(None, description="Of the newest weights sent; 0 is none yet.")
    rollbacks: int | None = Field(None, description="Returns to the last good or the original weights.")
    view_shifted: bool | None = Field(None, description="Whether the camera has left the training view.")
    view_shift_px: float | None = Field(None, description="How far the work area has moved in the picture.")
    age_s: float | None = Field(None, description="Since the adaptation node last reported.")
    applied_version: int | None = Field(None, description="Of the weights in use, as the policy node reports it.")
    swaps: int | None = Field(None, description="How many times the policy has taken new weights.")
    refused_weights: int | None = Field(None, description="Packets that the policy node refused.")
    last_refusal: str | None = Field(None, description="Why it refused the newest of those.")
    device: str | None = Field(None, description="Where the policy really plans.")
    backend: str | None = Field(None, description="What it really plans with.")
    precision: str | None = Field(None, description="Of the planner's numbers.")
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

    verdict: Verdict = Field(description="What the top of the dashboard says.")
    checkups: list[Checkup] = Field(description="What the verdict and /health are made from.")
    task: Task = Field(description="The task, and how its latest episodes ended.")
    camera: CameraReport | None = Field(description="The camera node's report, or the simulator's.")
    policy: PolicyReport | None = Field(description="The policy node's report.")
    robot: RobotReport | None = Field(description="The robot node's report.")
    adaptation: AdaptationReport | None = Field(description="The adaptation node's report.")
    status: StatusReport | None = Field(description="The status node's report.")
    correctors: list[CorrectorReport] = Field(default=[], description="The report of each camera's corrector.")


class Outcome(BaseModel):
    success: bool = Field(description="Whether it was done.")
    message: str = Field(description="What really happened, or why nothing did.")
