"""The result file that `eval` and a launch both write."""

import json
from collections import deque
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field

from movie_ros.core import formats
from movie_ros.core.environment import StepResult
from movie_ros.core.files import write_atomically
from movie_ros.core.paths import user_path

EPISODE_SEPARATOR = ",\n  "


class EpisodeResult(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    shift: str
    steps: int = 0
    total_reward: float = Field(default=0.0, alias="return")
    success: bool = False  # at the last step
    success_any: bool = False  # at any step, as the papers count
    # What the status said at the episode's end.
    adaptation_state: str | None = None
    view_shifted: bool | None = None
    view_states: dict[str, int] | None = None  # with a corrector: how many frames were in each of its states

    def add_view(self, state: str) -> None:
        self.view_states = self.view_states or {}
        self.view_states[state] = self.view_states.get(state, 0) + 1

    def add(self, outcome: StepResult) -> None:
        self.steps += 1
        self.total_reward += outcome.reward
        self.success = outcome.success
        self.success_any |= outcome.success


class EpisodeEvent(BaseModel):
    """A message on the `episode` topic, stamped as the episode's first or last frame."""

    model_config = ConfigDict(populate_by_name=True)

    format_version: int = 1
    episode: int
    event: Literal["start", "end", "discard"]
    stamp_ns: int
    shift: str
    total_reward: float | None = Field(default=None, alias="return")
    success: bool | None = None
    success_any: bool | None = None


class Timing(BaseModel):
    """From publishing a frame to receiving its action, as the simulator's node sees it."""

    frames: int
    unanswered_frames: int
    missed_periods: int  # frames unanswered, or answered after the next one was due
    p50_ms: float
    p99_ms: float
    max_ms: float


class Stopwatch:
    """Counts every answer, and keeps the newest for percentiles."""

    def __init__(self, period_s: float, kept: int = 10_000) -> None:
        self._period_ms = 1e3 * period_s
        self._answers = 0
        self._late = 0
        self._latencies_ms: deque[float] = deque(maxlen=kept)

    def add(self, latency_ms: float) -> None:
        self._latencies_ms.append(latency_ms)
        self._answers += 1
        if latency_ms > self._period_ms:
            self._late += 1

    def timing(self, frames: int | None = None) -> Timing | None:
        if not self._answers:
            return None
        frames = frames or self._answers
        p50_ms, p99_ms, max_ms = np.percentile(self._latencies_ms, [50, 99, 100]).round(2)
        unanswered = frames - self._answers
        return Timing(
            frames=frames,
            unanswered_frames=unanswered,
            missed_periods=unanswered + self._late,
            p50_ms=p50_ms,
            p99_ms=p99_ms,
            max_ms=max_ms,
        )


class RunResult(BaseModel):
    format_version: int = formats.RESULT.version
    task: str
    shift: str
    method: str
    seed: int
    model_hash: str
    settings: dict[str, JsonValue]
    metric: Literal["success", "return"] = "success"  # what `score` is the mean of
    complete: bool = False  # false if the run was stopped early
    updates: int = 0
    swaps: int = 0
    refused_weights: int = 0
    adapt_cpu_s: float = 0.0
    timing: Timing | None = None
    episodes: list[EpisodeResult] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        return fmean(map(self.score_of, self.episodes)) if self.episodes else None

    @classmethod
    def load(cls, path: str | Path) -> "RunResult":
        """From a result file of this or any earlier release."""
        fields = json.loads(user_path(path).read_bytes())
        return cls.model_validate(formats.RESULT.migrated(fields, str(path)))

    def score_of(self, episode: EpisodeResult) -> float:
        return episode.total_reward if self.metric == "return" else float(episode.success)

    def score_text(self) -> str:
        return self._text_of(self.score)

    def progress_line(self) -> str:
        return self.progress_after(len(self.episodes) - 1, self.episodes[-1], self.score)

    def progress_after(self, number: int, last: EpisodeResult, score: float | None) -> str:
        verdict = f"{last.total_reward:.1f}" if self.metric == "return" else "success" if last.success else "failure"
        return f"Episode {number} ({last.shift}): {verdict}; {self._text_of(score)} so far."

    def save(self, path: Path) -> None:
        write_atomically(path, self.file_text(EPISODE_SEPARATOR.join(map(episode_line, self.episodes)), self.score))

    def file_text(self, episode_lines: str, score: float | None) -> bytes:
        """One line per field and per episode."""
        fields = self.model_dump(by_alias=True, exclude={"episodes"}) | {"score": score}
        lines = "".join(f" {json.dumps(name)}: {json.dumps(value)},\n" for name, value in fields.items())
        return f'{{\n{lines} "episodes": [\n  {episode_lines}\n ]\n}}\n'.encode()

    def _text_of(self, score: float | None) -> str:
        return f"return {score:.1f}" if self.metric == "return" else f"success {score:.0%}"


def episode_line(episode: EpisodeResult) -> str:
    return json.dumps(episode.model_dump(by_alias=True))
