"""One judgement of each node, from its report. `/health`, `/diagnostics`, the event log and the page all show these."""

from collections.abc import Callable, Collection
from typing import Any, Literal

from pydantic import BaseModel, Field

from movie_ros.core.board import STALE_AFTER_S, ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    CameraReport,
    PolicyReport,
    RecorderReport,
    Report,
    RobotReport,
    StatusReport,
)

Level = Literal["ok", "warn", "error", "stale"]
Effect = Literal["ok", "degraded", "down"]
Finding = tuple[Level, Effect, str]
ADAPTATION_STATES: dict[str, tuple[Level, str]] = {
    "starting": ("warn", "Adaptation is waiting to hear the policy"),
    "off": ("ok", "This method does not learn"),
    "frozen": ("warn", "Adaptation is frozen"),
    "waiting": ("ok", "Waiting for the robot to move"),
    "paused": ("warn", "Learning is paused"),
    "learning": ("ok", "Learning, with a method that cannot judge itself"),
    "steady": ("ok", "The robot understands its camera"),
    "recovering": ("warn", "The view has changed, and the robot is adapting"),
    "recovered": ("ok", "The camera has moved, and the robot has adapted"),
    "unrecoverable": ("error", "The robot cannot adapt to this view"),
}


class Checkup(BaseModel):
    node: str
    level: Level = Field(description="As on /diagnostics. `stale`: the node is silent.")
    effect: Effect = Field(description="On /health.")
    message: str


def _recent(age_s: float | None) -> bool:
    return age_s is not None and age_s < STALE_AFTER_S


def _camera(camera: CameraReport, _: ReportBoard) -> Finding:
    if not _recent(camera.frame_age_s):
        return "error", "down", f"The camera node sends no frames. {camera.problem or ''}"
    if warning := camera.problem or camera.warning:
        return "warn", "degraded", warning
    return "ok", "ok", "Sending frames."


def _policy(policy: PolicyReport, board: ReportBoard) -> Finding:
    if not _recent(policy.action_age_s):
        return "error", "down", f"The policy node sends no actions. {policy.last_stop or ''}"
    learner = board.latest(AdaptationReport)
    if policy.refusing and learner and policy.applied_version < learner.published_version:
        return "warn", "degraded", f"The policy refuses the new weights. {policy.last_refusal}"
    if policy.policy_warning:
        return "warn", "ok", policy.policy_warning
    return "ok", "ok", "Planning." if policy.running else "Stopped, until policy/start."


def _robot(robot: RobotReport, _: ReportBoard) -> Finding:
    if robot.fault:
        return "error", "down", f"The robot has a fault. {robot.fault}"
    if not _recent(robot.state_age_s):
        return "error", "down", f"The robot's state is not arriving. {robot.warning or ''}"
    if warning := robot.hazard or robot.warning:
        return "warn", "ok", warning
    return "ok", "ok", f"The robot is {robot.mode}{', in a dry run' * robot.dry_run}."


def _adaptation(learner: AdaptationReport, _: ReportBoard) -> Finding:
    level, words = ADAPTATION_STATES[learner.state]
    if level == "error":
        return level, "degraded", f"{words}. {learner.reason or ''}"
    if learner.save_problem:
        return "error", "degraded", f"The adaptation is not being saved. {learner.save_problem}"
    return level, "degraded" if learner.state == "starting" else "ok", f"{words}."


def _recorder(recorder: RecorderReport, _: ReportBoard) -> Finding:
    return ("error", "degraded", recorder.problem) if recorder.problem else ("ok", "ok", "Recording.")


def _status(status: StatusReport, _: ReportBoard) -> Finding:
    return ("warn", "degraded", status.problem) if status.problem else ("ok", "ok", "Serving.")


# Each node's report, what its absence does to the loop, and how it is judged.
NODES: dict[str, tuple[type[Report], Effect, Callable[[Any, ReportBoard], Finding]]] = {
    "camera": (CameraReport, "down", _camera),
    "policy": (PolicyReport, "down", _policy),
    "robot": (RobotReport, "down", _robot),
    "adaptation": (AdaptationReport, "degraded", _adaptation),
    "recorder": (RecorderReport, "degraded", _recorder),
    "status": (StatusReport, "ok", _status),
}


def check_nodes(board: ReportBoard, expected: Collection[str], now_s: float) -> list[Checkup]:
    """Of the nodes that are expected or have ever been heard."""
    checkups = []
    for name, (kind, loss, judge) in NODES.items():
        finding: Finding
        if report := board.fresh(kind, now_s):
            finding = judge(report, board) if report.active else ("warn", loss, f"The {name} node is inactive.")
        elif name in expected or board.latest(kind):
            finding = "stale", loss, f"The {name} node is silent."
        else:
            continue
        checkups.append(Checkup(node=name, level=finding[0], effect=finding[1], message=finding[2].strip()))
    return checkups


class Health(BaseModel):
    status: Effect = Field(description="`degraded`: the loop runs, but adapting, saving or recording does not.")
    problems: list[str]


def health(checkups: list[Checkup]) -> Health:
    worst_first = [one for effect in ("down", "degraded") for one in checkups if one.effect == effect]
    return Health(status=worst_first[0].effect if worst_first else "ok", problems=[one.message for one in worst_first])


class Verdict(BaseModel):
    level: Level
    headline: str
    reason: str


def verdict(checkups: list[Checkup], board: ReportBoard, now_s: float) -> Verdict:
    """Whether the robot still understands its camera."""
    overall, learner = health(checkups), board.fresh(AdaptationReport, now_s)
    problems = " ".join(overall.problems)
    if overall.status == "down":
        return Verdict(level="error", headline="The robot is not being controlled", reason=problems)
    if not (learner and learner.active):
        return Verdict(level="warn", headline="Nothing is watching the camera", reason=problems)
    level, headline = ADAPTATION_STATES[learner.state]
    reasons = [learner.reason, *(one for one in overall.problems if headline not in one)]
    if learner.view_shifted:
        reasons.insert(0, f"The work area has moved by {learner.view_shift_px:.0f} pixels.")
    elif learner.view_shifted is False:
        reasons.insert(0, "The view is the one from training.")
    if learner.state in ("steady", "recovering", "recovered") and learner.loss is not None:
        reasons.insert(1, f"The model's predictions are {learner.loss:.1f} times as far off as in training.")
    # These states say nothing of how well the robot sees.
    doubtful = problems or (learner.view_shifted and learner.state in ("off", "waiting", "learning"))
    return Verdict(
        level="warn" if level == "ok" and doubtful else level, headline=headline, reason=" ".join(filter(None, reasons))
    )
