"""The last ten minutes of figures, and the events, which also go to a file."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from movie_ros.api.checkups import NODES, Checkup, Level
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import KEPT_CONTROLS, AdaptationReport, CameraReport, PolicyReport

SAMPLE_PERIOD_S = 0.5
KEPT_SAMPLES, KEPT_EVENTS = 1200, 200
LOG_BYTES = 10 << 20  # the file before it is kept too


class _Moment(BaseModel):
    unix_s: float
    uptime_s: float = Field(description="Of the status node. It never jumps.")


class Sample(_Moment):
    """A silent node's fields are null."""

    state: str | None = None
    loss: float | None = None
    view_shift_px: float | None = None
    rollbacks: int | None = None
    step_p50_ms: float | None = None
    step_p99_ms: float | None = None
    applied_version: int | None = None


class Event(_Moment):
    format_version: Literal[1] = 1
    node: str
    level: Level
    message: str


class Past(BaseModel):
    uptime_s: float
    samples: list[Sample]
    events: list[Event]


class History:
    """One thread may note while others read."""

    def __init__(self, log: Path | None, started_s: float) -> None:
        self._log, self._started_s = log, started_s
        self._samples: deque[Sample] = deque(maxlen=KEPT_SAMPLES)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._unwritten: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._seen: dict[tuple[str, str], object] = {}
        self.problem: str | None = None

    def since(self, uptime_s: float, now_s: float) -> Past:
        return Past(
            uptime_s=round(now_s - self._started_s, 3),
            samples=[sample for sample in tuple(self._samples) if sample.uptime_s > uptime_s],
            events=[event for event in tuple(self._events) if event.uptime_s > uptime_s],
        )

    def note(self, board: ReportBoard, checkups: list[Checkup], now_s: float) -> None:
        fields = moment = {"unix_s": round(time.time(), 3), "uptime_s": round(now_s - self._started_s, 3)}
        for report in (board.fresh(PolicyReport, now_s), board.fresh(AdaptationReport, now_s)):
            fields = fields | (report.model_dump() if report else {})
        self._samples.append(Sample.model_validate(fields))
        for node, subject, mark, level, message in _facts(board, checkups):
            if self._seen.get((node, subject)) != mark:
                self._seen[node, subject] = mark
                if mark:
                    event = Event.model_validate({**moment, "node": node, "level": level, "message": message})
                    self._events.append(event)
                    self._unwritten.append(event)
        if self._log and self._unwritten:
            self._write(self._log)

    def _write(self, log: Path) -> None:
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            if log.exists() and log.stat().st_size > LOG_BYTES:
                log.replace(log.with_suffix(".old.jsonl"))
            with log.open("a", encoding="utf-8") as file:
                file.writelines(event.model_dump_json() + "\n" for event in self._unwritten)
        except OSError as error:  # the next sample tries again
            self.problem = f"Cannot write the event log {log}: {error.strerror}. Mend the folder, or set data_dir."
        else:
            self._unwritten.clear()
            self.problem = None


def _facts(board: ReportBoard, checkups: list[Checkup]) -> Iterator[tuple[str, str, object, Level, str]]:
    """Each is an event whenever its mark takes a new value other than nothing."""
    for checkup in checkups:
        if report := board.latest(NODES[checkup.node][0]):
            yield checkup.node, "instance", report.instance, "ok", f"A new {checkup.node} node reports."
        yield checkup.node, "checkup", checkup.message, checkup.level, checkup.message
    if camera := board.latest(CameraReport):
        yield "camera", "shift", camera.shift, "ok", f"The simulated camera's shift is {camera.shift}."
    if policy := board.latest(PolicyReport):
        yield "policy", "refusal", policy.last_refusal, "warn", f"Weights were refused. {policy.last_refusal}"
    if learner := board.latest(AdaptationReport):
        for number, outcome in learner.controls.items():
            yield "adaptation", f"control {number % KEPT_CONTROLS}", (learner.instance, number), "ok", outcome
        yield "adaptation", "rollback", learner.rollbacks, "warn", "Went back to earlier weights."
