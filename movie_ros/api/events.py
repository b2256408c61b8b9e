"""Finds what is new in each state of the nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from movie_ros.api.checkups import TASK, Checkup, Level
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import AdaptationReport, CameraReport, PolicyReport

# A node that was all clear this recently must stay so for a while before that is news again.
FLICKER_WITHIN_S = 10.0
STEADY_FOR_S = 2.0


@dataclass(frozen=True)
class News:
    node: str
    level: Level
    message: str
    age_s: float = 0.0  # since it happened


def _without_figures(message: str) -> str:
    """A warning whose figure wavers is still the same warning."""
    return re.sub(r"\d+(\.\d+)?", "#", message)


class NewsFinder:
    def __init__(self) -> None:
        self._marks: dict[tuple[str, str], object] = {}
        self._told: dict[str, Checkup] = {}
        self._cleared_at_s: dict[str, float] = {}
        self._clear_since_s: dict[str, float] = {}
        self._last_control = "", 0  # the adaptation node's instance, and the control's number

    def find(self, board: ReportBoard, checkups: list[Checkup], now_s: float) -> Iterator[News]:
        for checkup in checkups:
            report = board.latest(*checkup.source) if checkup.source else None
            if report and self._changed(checkup.node, "instance", report.instance):
                yield News(checkup.node, "ok", f"A new {checkup.node} node reports.")
            yield from self._of_checkup(checkup, now_s)
        camera = board.latest(CameraReport)
        policy = board.latest(PolicyReport)
        if camera and self._changed("camera", "shift", camera.shift):
            yield News("camera", "ok", f"The simulated camera's shift is {camera.shift}.")
        if policy:
            refusal = policy.last_refusal and (_without_figures(policy.last_refusal), policy.swaps)
            if self._changed("policy", "refusals", policy.refused_weights) and self._changed("policy", "why", refusal):
                yield News("policy", "warn", f"Weights were refused. {policy.last_refusal}")
        if learner := board.latest(AdaptationReport):
            yield from self._of_controls(learner, board.age_s(AdaptationReport, now_s) or 0.0)
            if self._changed("adaptation", "rollbacks", learner.rollbacks):
                yield News("adaptation", "warn", "Went back to earlier weights.")

    def _changed(self, node: str, subject: str, mark: object) -> bool:
        """Whether the mark has taken a new value other than nothing."""
        before = self._marks.get((node, subject))
        self._marks[node, subject] = mark
        return bool(mark) and mark != before

    def _of_checkup(self, checkup: Checkup, now_s: float) -> Iterator[News]:
        node = checkup.node
        told = self._told.get(checkup.node)
        if checkup.level != "ok":
            self._clear_since_s.pop(node, None)
        if told and _gist(told) == _gist(checkup):
            return
        since_s = now_s
        if told and told.level != "ok" and checkup.level == "ok":
            since_s = self._clear_since_s.setdefault(node, now_s)
            flickers = node in self._cleared_at_s and since_s - self._cleared_at_s[node] < FLICKER_WITHIN_S
            if flickers and now_s - since_s < STEADY_FOR_S:
                self._cleared_at_s[node] = since_s
                return
            self._cleared_at_s[node] = since_s
        self._told[node] = checkup
        if told or node != TASK or checkup.level != "ok":  # one episode's result is no news
            yield News(node, checkup.level, checkup.message, now_s - since_s)

    def _of_controls(self, learner: AdaptationReport, report_age_s: float) -> Iterator[News]:
        instance, last_number = self._last_control
        records = {record.number: record for record in learner.control_records}
        for number, message in sorted(learner.controls.items()):
            if instance == learner.instance and number <= last_number:
                continue
            self._last_control = learner.instance, number
            record = records.get(number)
            age_s = learner.clock_s - record.clock_s if record and learner.clock_s else 0.0
            level: Level = "error" if record and not record.success else "ok"
            yield News("adaptation", level, message, report_age_s + age_s)


def _gist(checkup: Checkup) -> tuple[str, ...]:
    return checkup.level, checkup.effect, _without_figures(checkup.message)
