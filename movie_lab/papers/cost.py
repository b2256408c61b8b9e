"""Estimates what cells will cost, by timing a few steps of each kind."""

import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache

from movie_lab.grid import GridRun, split_variant
from movie_lab.papers.figures import domain_of
from movie_lab.papers.tables import MOVIES_METHODS
from sim_bridge.evaluation import evaluate
from sim_bridge.tasks import make_env

MOST_STEPS = 60
ENOUGH_S = 2.0


class _Enough(Exception):
    pass


@cache
def episode_steps(task: str) -> int:
    with closing(make_env(task)) as env:
        return env.episode_steps


def cells_cpu_s(cells: Iterable[GridRun]) -> float:
    """One cell stands for all of its domain and method."""
    step_s: dict[tuple[str, str], float] = {}
    total_s = 0.0
    for cell in cells:
        if (kind := (domain_of(cell.task), cell.variant)) not in step_s:
            step_s[kind] = _step_cpu_s(cell)
        total_s += step_s[kind] * cell.episodes * episode_steps(cell.task)
    return total_s


def _step_cpu_s(cell: GridRun) -> float:
    method, settings = split_variant(cell.variant)
    if method in MOVIES_METHODS:
        settings["ramp_steps"] = "0"
    times_s: list[float] = []

    def note(*_: object) -> None:
        times_s.append(time.process_time())
        if len(times_s) >= MOST_STEPS or (times_s[2:] and times_s[-1] - times_s[0] > ENOUGH_S):
            raise _Enough

    with suppress(_Enough):
        evaluate(
            cell.task,
            shift=cell.shift,
            method=method,
            model=cell.model,
            reference=cell.reference,
            settings=settings,
            backend=cell.backend,
            on_frame=note,
        )
    return (times_s[-1] - times_s[1]) / (len(times_s) - 2)
