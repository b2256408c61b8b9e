"""The REST routes. They answer from the nodes' latest reports and never wait for a node."""

import time
from collections.abc import Callable
from typing import Literal

from fastapi import FastAPI, Response, status
from pydantic import BaseModel, Field

from movie_ros import __version__
from movie_ros.core.board import STALE_AFTER_S, ReportBoard
from movie_ros.core.reports import AdaptationReport, AdaptationState, CameraReport, PolicyReport, RobotReport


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


class Nodes(BaseModel):
    """Each node's own report. Null while it is silent, and for the robot in a simulation."""

    camera: CameraReport | None
    policy: PolicyReport | None
    robot: RobotReport | None


class Health(BaseModel):
    status: Literal["ok", "degraded", "down"] = Field(description="`degraded`: the loop runs, but cannot adapt.")
    problems: list[str]


def adaptation_status(board: ReportBoard, now_s: float) -> AdaptationStatus:
    fields: dict[str, object] = {}
    for report in (board.latest(PolicyReport), board.latest(AdaptationReport)):
        fields |= report.model_dump() if report else {}
    if not board.fresh(AdaptationReport, now_s):
        fields["state"] = "offline"
    ages_s = {"age_s": board.age_s(AdaptationReport, now_s), "policy_age_s": board.age_s(PolicyReport, now_s)}
    return AdaptationStatus.model_validate(fields | ages_s)


def health(board: ReportBoard, now_s: float) -> Health:
    def recent(age_s: float | None) -> bool:
        return age_s is not None and age_s < STALE_AFTER_S

    problems = []
    if not (camera := board.fresh(CameraReport, now_s)):
        problems.append("The camera node is silent.")
    elif not recent(camera.frame_age_s):
        problems.append(f"The camera node sends no frames. {camera.problem or ''}".strip())
    if not (policy := board.fresh(PolicyReport, now_s)):
        problems.append("The policy node is silent.")
    elif not recent(policy.action_age_s):
        problems.append(f"The policy node sends no actions. {policy.last_stop or ''}".strip())
    if (robot := board.latest(RobotReport)) and not board.fresh(RobotReport, now_s):
        problems.append("The robot node is silent.")
    elif robot and robot.fault:
        problems.append(f"The robot has a fault. {robot.fault}")
    if problems:
        return Health(status="down", problems=problems)
    if not board.fresh(AdaptationReport, now_s):
        return Health(status="degraded", problems=["The adaptation node is silent."])
    return Health(status="ok", problems=[])


def create_app(board: ReportBoard, clock_s: Callable[[], float] = time.monotonic) -> FastAPI:
    app = FastAPI(title="movie_ros", version=__version__, summary="Whether the robot still understands its camera.")

    @app.get("/adaptation/status", summary="What adaptation is doing, and which weights the policy uses")
    async def get_adaptation_status() -> AdaptationStatus:
        return adaptation_status(board, clock_s())

    @app.get("/nodes", summary="What the camera, the policy and the robot say of themselves")
    async def get_nodes() -> Nodes:
        now_s = clock_s()
        return Nodes(
            camera=board.fresh(CameraReport, now_s),
            policy=board.fresh(PolicyReport, now_s),
            robot=board.fresh(RobotReport, now_s),
        )

    @app.get("/health", summary="200 only while frames become actions", responses={503: {"model": Health}})
    async def get_health(response: Response) -> Health:
        verdict = health(board, clock_s())
        if verdict.status == "down":
            response.status_code = status.HTTP_503_SERVICE_UNAVAILABLE
        return verdict

    return app
