"""The one state that `/health`, the verdict, the metrics, `/diagnostics`, the plots and the events come from."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from movie_ros.api.checkups import TASK, Checkup, check_nodes
from movie_ros.api.findings import judge_task
from movie_ros.api.history import History
from movie_ros.api.results import Results, Task
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import CameraReport


@dataclass(frozen=True)
class State:
    """At one moment: a report that comes while it is being read does not change it."""

    board: ReportBoard
    now_s: float
    task: Task
    checkups: list[Checkup]


@dataclass(frozen=True)
class Watch:
    """All that the status node knows."""

    board: ReportBoard
    history: History
    expected: Collection[str]
    clock_s: Callable[[], float] = time.monotonic
    results: Results = field(default_factory=Results)

    def state(self) -> State:
        board = self.board.snapshot()
        now_s = self.clock_s()
        camera = board.latest(CameraReport)
        task = self.results.task(camera.metric if camera else None)
        checkups = check_nodes(board, self.expected, now_s)
        if finding := judge_task(task):
            checkups.append(Checkup.of(TASK, finding))
        return State(board, now_s, task, checkups)

    def checkups(self) -> list[Checkup]:
        return self.state().checkups

    def note_events(self) -> None:
        """Call it whenever a report or a result has come."""
        state = self.state()
        self.history.note_events(state.board, state.checkups, state.now_s)

    def sample(self) -> None:
        state = self.state()
        self.history.note(state.board, state.checkups, state.now_s)
