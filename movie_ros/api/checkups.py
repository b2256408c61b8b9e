"""One checkup of each node, and from those alone the health and the verdict."""

from collections.abc import Callable, Collection
from typing import Any

from pydantic import BaseModel, Field

from movie_ros.api import findings
from movie_ros.api.findings import VIEW_STATES, Effect, Finding, Level, sentences
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    CameraReport,
    CorrectorReport,
    PolicyReport,
    RecorderReport,
    Report,
    RobotReport,
    StatusReport,
)

TASK = "task"  # the one checkup that is of no node
# Each node's report, what its absence does to the loop, and how it is judged.
NODES: dict[str, tuple[type[Report], Effect, Callable[[Any, ReportBoard], Finding]]] = {
    "camera": (CameraReport, "down", findings.judge_camera),
    "policy": (PolicyReport, "down", findings.judge_policy),
    "robot": (RobotReport, "down", findings.judge_robot),
    "adaptation": (AdaptationReport, "degraded", findings.judge_adaptation),
    "corrector": (CorrectorReport, "down", findings.judge_corrector),
    "recorder": (RecorderReport, "degraded", findings.judge_recorder),
    "status": (StatusReport, "ok", findings.judge_status),
}
UNWATCHED = "Nothing is watching the camera"
ABSENT_HEADLINES = {"adaptation": UNWATCHED, "recorder": "Nothing is being recorded"}
# Of several concerns, the verdict leads with the first here: causes before what they cause, and the robot before files.
CONCERN_ORDER = ("camera", "policy", "adaptation", "robot", "corrector", TASK, "recorder", "status")


class Checkup(BaseModel):
    node: str = Field(description="For a corrector, corrector:CAMERA. `task` is the latest episodes' results.")
    level: Level = Field(description="As on /diagnostics. `stale`: the node is silent.")
    effect: Effect = Field(description="On /health.")
    message: str = Field(description="What was found, for a person to read.")
    headline: str = Field(default="", exclude=True)
    reason: str = Field(default="", exclude=True)

    @classmethod
    def of(cls, node: str, finding: Finding) -> "Checkup":
        return cls(node=node, **vars(finding))

    @property
    def source(self) -> tuple[type[Report], str] | None:
        """The kind and the subject of the report that it judges."""
        name, _, subject = self.node.partition(":")
        return (NODES[name][0], subject) if name in NODES else None


def check_nodes(board: ReportBoard, expected: Collection[str], now_s: float) -> list[Checkup]:
    """Of the nodes that are expected or have ever been heard."""
    found: dict[str, Finding] = {}
    for name, (kind, loss, judge) in NODES.items():
        awaited = {node.partition(":")[2] for node in expected if node.partition(":")[0] == name}
        headline = ABSENT_HEADLINES.get(name, "")
        for subject in sorted(awaited.union(board.subjects(kind))):
            node = f"{name}:{subject}" if subject else name
            report = board.fresh(kind, now_s, subject)
            if not report:
                found[node] = Finding("stale", loss, f"The {node} node is silent.", headline)
            elif not report.active:
                found[node] = Finding("warn", loss, f"The {node} node is inactive.", headline)
            else:
                found[node] = judge(report, board)
    if "adaptation" in found:
        found["adaptation"] = findings.in_light_of_loop(found["adaptation"], found.get("camera"), found.get("policy"))
    return [Checkup.of(node, finding) for node, finding in found.items()]


class Health(BaseModel):
    status: Effect = Field(
        description="`down`: the robot is not being controlled. `degraded`: it is, but there are `problems`."
    )
    problems: list[str] = Field(description="The messages of the checkups that make it so, worst first.")


def health(checkups: list[Checkup]) -> Health:
    worst_first = [one for effect in ("down", "degraded") for one in checkups if one.effect == effect]
    return Health(status=worst_first[0].effect if worst_first else "ok", problems=[one.message for one in worst_first])


class Verdict(BaseModel):
    level: Level = Field(description="Never `ok` unless /health is.")
    headline: str = Field(description="The chief concern, or else what the robot makes of its camera.")
    reason: str = Field(description="The grounds for it, then any other concerns.")


def _verdict_on_views(checkups: list[Checkup], views: list[CorrectorReport]) -> Verdict:
    """For correctors in front of someone else's policy."""
    overall = health(checkups)
    moved = [view for view in views if view.state != "home"]
    reason = " ".join(overall.problems or (VIEW_STATES["corrected"].format(view.camera) for view in moved))
    if any(view.shows for view in views):
        return Verdict(level="error", headline="Cameras have changed places", reason=reason)
    if overall.status == "down":
        return Verdict(level="error", headline="A camera's view is not usable", reason=reason)
    if concerns := [checkup for checkup in checkups if checkup.effect != "ok"]:
        return Verdict(level="warn", headline=concerns[0].headline, reason=reason)
    headline = "A camera has moved, and its view is corrected" if moved else "Every camera has its training view"
    return Verdict(level="ok", headline=headline, reason=reason)


def verdict(checkups: list[Checkup], board: ReportBoard, now_s: float) -> Verdict:
    """Whether the robot still understands its camera, unless something else matters more."""
    overall = health(checkups)
    names = {checkup.node.partition(":")[0] for checkup in checkups}
    views = board.all_fresh(CorrectorReport, now_s)
    ours = "adaptation" in names or any(view.before_model for view in views)
    policy_acts = all(one.effect != "down" for one in checkups if one.node in ("camera", "policy"))
    if "corrector" in names and ("policy" not in names or (policy_acts and not ours)):
        return _verdict_on_views(checkups, views)
    if overall.status == "down":
        return Verdict(level="error", headline="The robot is not being controlled", reason=" ".join(overall.problems))
    concerns = [checkup for checkup in checkups if checkup.level != "ok" and checkup.headline]
    concerns.sort(key=lambda checkup: CONCERN_ORDER.index(checkup.node.partition(":")[0]))
    leading = concerns or [checkup for checkup in checkups if checkup.node == "adaptation"]
    if not leading:
        return Verdict(level="warn", headline=UNWATCHED, reason="")
    chief, *others = leading
    grounds = chief.reason or chief.message.removeprefix(f"{chief.headline}.").strip()
    also = [f"{other.headline}. {other.reason}" if other.reason else other.message for other in others]
    level: Level = "warn" if chief.level == "stale" else chief.level
    return Verdict(level=level, headline=chief.headline, reason=sentences(grounds, *also))
