"""A whole rehearsal: jobs on the training view, jobs after a knock, and then faults."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from movie_ros import graph
from movie_ros.cell import read_cell
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.reports import AdaptationReport, PolicyReport
from sim_bridge.shifts import parse_shift
from sim_bridge.standin.rehearsal import FAULTS, Operator, rehearsing, standin_cell
from sim_bridge.tasks import make_env


def rehearse_jobs(
    task: str,
    launch_arguments: Mapping[str, str],
    out: Path | None,
    *,
    jobs: int,
    shift: str,
    faults: bool,
    seed: int,
    controller: str,
    arm: str = "xarm7",
    lived_in: bool = False,
    home_jobs: int | None = None,
    zones_m: Sequence[float] = (),
) -> None:
    """Prints each finding as it comes, and saves them all in `out`."""
    parse_shift(shift)
    given = {"cell": str(standin_cell(task, arm)), **launch_arguments}
    launch = {"step_limit": _steps_per_job(task, given["cell"]), **given, "task": task, "seed": seed}
    with claimed([out], graph.named_files("robot.launch.py", launch)):
        with rehearsing(launch, shift, controller=controller, arm=arm, lived_in=lived_in) as operator:
            if zones_m:
                operator.go_home()
                operator.keep_out(zones_m)
            counts = {"none": jobs if home_jobs is None else home_jobs} | ({} if shift == "none" else {shift: jobs})
            solved = _run_jobs(operator, counts) if jobs else {}
            learner = operator.observer.board.latest(AdaptationReport)
            policy = operator.observer.board.latest(PolicyReport)
            for reason in operator.faults:
                print(f"A job was cut short. {reason}", flush=True)
            stops = _time_stops(operator) if faults else {}
        figures = {
            "format_version": 1,
            "task": task,
            "model_hash": policy.base_hash if policy else "",
            "seed": seed,
            "step_limit": launch["step_limit"],
            "controller": controller,
            "arm": arm,
            "lived_in": lived_in,
            "solved": solved,
            "adaptation": learner.model_dump(include={"state", "transitions", "updates"}) if learner else {},
            "unforced_faults": operator.faults,
            "stops": stops,
        }
        if out:
            write_atomically(out, json_bytes(figures))


def _steps_per_job(task: str, cell: str) -> int:
    """A slower arm than the task's gets the time to go as far."""
    with closing(make_env(task)) as env:
        arm = read_cell(cell).arm
        slowness = max(env.action_spec.axes[0].high / arm.speed_m_s, 1) if arm else 1
        return math.ceil(env.episode_steps * slowness)


def _run_jobs(operator: Operator, jobs_by_view: Mapping[str, int]) -> dict[str, list[bool]]:
    solved = {}
    for view, jobs in jobs_by_view.items():
        if view != "none":
            operator.call("standin/knock")
        solved[view] = [operator.run_job() for _ in range(jobs)]
        print(f"Shift {view}: {sum(solved[view])} of {jobs} jobs solved.", flush=True)
    return solved


def _time_stops(operator: Operator) -> dict[str, object]:
    stops: dict[str, object] = {}
    for fault in FAULTS:
        time_s, reason = operator.stop_time_s(fault)
        stops[fault] = {"time_ms": round(1e3 * time_s), "reason": reason}
        print(f"{fault}: told to stop after {1e3 * time_s:.0f} ms. {reason}", flush=True)
    return stops
