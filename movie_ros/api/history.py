"""The last ten minutes of figures, and the events, which also go to a file."""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from movie_ros.api.checkups import Checkup, Level, verdict
from movie_ros.api.events import News, NewsFinder
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import AdaptationReport, PolicyReport

SAMPLE_PERIOD_S = 0.5
KEPT_SAMPLES = 1200
KEPT_EVENTS = 200
LOG_BYTES = 10 << 20  # the file before it is kept too
TICK_S = 0.001  # times are rounded to it


class _Moment(BaseModel):
    unix_s: float = Field(description="When it happened, on the status node's system clock.")
    uptime_s: float = Field(description="Of the status node, when it noted this. It never jumps.")


class Sample(_Moment):
    """A silent node's fields are null, and so are figures that nothing is measuring."""

    level: Level | None = Field(default=None, description="Of the verdict.")
    state: str | None = Field(default=None, description="Of adaptation.")
    loss: float | None = Field(default=None, description="The method's own loss on recent transitions.")
    view_shift_px: float | None = Field(default=None, description="How far the work area has moved in the picture.")
    rollbacks: int | None = Field(default=None, description="Returns to earlier weights so far.")
    step_p50_ms: float | None = Field(default=None, description="The median time from a frame to its action.")
    step_p99_ms: float | None = Field(default=None, description="One step in a hundred takes longer.")
    applied_version: int | None = Field(default=None, description="Of the weights in use.")


class Event(_Moment):
    format_version: Literal[1] = Field(default=1, description="Of a line of events.jsonl.")
    node: str = Field(description="What it concerns, named as in the checkups.")
    level: Level = Field(description="`ok`, `warn`, `error`, or `stale` for a node that fell silent.")
    message: str = Field(description="What happened, for a person to read.")
    dashboard: str = Field(default="", description="Its URL, which tells apart launches that share an event log.")


class Past(BaseModel):
    uptime_s: float = Field(description="Of the status node, now.")
    samples: list[Sample] = Field(description="Two a second, oldest first.")
    events: list[Event] = Field(description="Up to the newest sample, in the order that they were noted.")


class History:
    """One thread notes, while others may read and record."""

    def __init__(self, log: Path | None, started_s: float) -> None:
        self._log = log
        self._started_s = started_s
        self._lock = threading.Lock()
        self._samples: deque[Sample] = deque(maxlen=KEPT_SAMPLES)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._unwritten: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._finder = NewsFinder()
        self._logged_until_unix_s = -math.inf
        with suppress(OSError):
            self._logged_until_unix_s = log.stat().st_mtime if log else -math.inf
        self.problem: str | None = None
        self.dashboard = ""

    def since(self, uptime_s: float, now_s: float) -> Past:
        with self._lock:
            samples = tuple(self._samples)
            events = tuple(self._events)
            sampled_s = self._sampled_s()
        return Past(
            uptime_s=self._uptime_s(now_s),
            samples=[sample for sample in samples if sample.uptime_s > uptime_s],
            # A client asks for what came after its newest sample, and must not get an event twice.
            events=[event for event in events if uptime_s < event.uptime_s <= sampled_s],
        )

    def note(self, board: ReportBoard, checkups: list[Checkup], now_s: float) -> None:
        """The events, and a sample."""
        self.note_events(board, checkups, now_s)
        sample = Sample(unix_s=round(time.time(), 3), uptime_s=self._uptime_s(now_s))
        sample.level = verdict(checkups, board, now_s).level
        effects = {checkup.node: checkup.effect for checkup in checkups}
        if policy := board.fresh(PolicyReport, now_s):
            sample.applied_version = policy.applied_version
            if policy.running and effects["policy"] != "down":
                sample.step_p50_ms = policy.step_p50_ms
                sample.step_p99_ms = policy.step_p99_ms
        if learner := board.fresh(AdaptationReport, now_s):
            sample.state = learner.state
            sample.rollbacks = learner.rollbacks
            if learner.active and learner.state != "paused" and effects.get("camera") != "down":
                sample.view_shift_px = learner.view_shift_px
                sample.loss = None if "down" in effects.values() else learner.loss
        with self._lock:
            self._samples.append(sample)

    def note_events(self, board: ReportBoard, checkups: list[Checkup], now_s: float) -> None:
        for news in self._finder.find(board, checkups, now_s):
            self.record(news, now_s)
        if self._log and self._unwritten:
            self._write(self._log)

    def record(self, news: News, now_s: float) -> None:
        unix_s = round(time.time() - news.age_s, 3)
        # A node remembers its last controls, which the status node before us may have logged.
        logged = now_s - news.age_s < self._started_s and unix_s <= self._logged_until_unix_s + SAMPLE_PERIOD_S
        with self._lock:
            uptime_s = max(self._uptime_s(now_s), round(self._sampled_s() + TICK_S, 3))
            event = Event(
                unix_s=unix_s,
                uptime_s=uptime_s,
                node=news.node,
                level=news.level,
                message=news.message,
                dashboard=self.dashboard,
            )
            self._events.append(event)
            if not logged:
                self._unwritten.append(event)

    def _uptime_s(self, now_s: float) -> float:
        return round(now_s - self._started_s, 3)

    def _sampled_s(self) -> float:
        return self._samples[-1].uptime_s if self._samples else -TICK_S

    def _write(self, log: Path) -> None:
        with self._lock:
            events = tuple(self._unwritten)
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            if log.exists() and log.stat().st_size > LOG_BYTES:
                log.replace(log.with_suffix(".old.jsonl"))
            with log.open("ab") as file:  # in one write, so that another launch's lines cannot land inside ours
                file.write("".join(event.model_dump_json() + "\n" for event in events).encode())
        except OSError as error:  # the next note tries again
            self.problem = f"Cannot write the event log {log}: {error.strerror}. Mend the folder, or set data_dir."
            return
        self.problem = None
        with self._lock:
            for _ in events:
                self._unwritten.popleft()
