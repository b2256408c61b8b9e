"""`movie-ros rehearse`."""

import json
import math
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cell import read_cell
from movie_ros.cli.console import Seed, Task
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env


def rehearse(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Of robot.launch.py.")
    ] = None,
    task: Task = "xarm-reach",
    jobs: Annotated[int, typer.Option(min=0, help="On the training view, and again after --shift.")] = 10,
    shift: Annotated[str | None, typer.Option(help="Where the camera is knocked to.")] = None,
    faults: Annotated[bool, typer.Option("--faults", help="End by timing the stop after each kind of fault.")] = False,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
) -> None:
    """Run robot.launch.py, job after job, against a MuJoCo stand-in for the camera and the robot."""
    require_ros()
    from sim_bridge.standin import rehearsal

    parse_shift(shift or "none")
    if out:
        require_writable(out)
    given = {"cell": str(rehearsal.standin_cell(task)), **split_pairs(arguments or [], ":=")}
    with closing(make_env(task)) as env:
        arm, steps = read_cell(given["cell"]).arm, env.episode_steps
        # A slower arm gets the time to go as far.
        steps = math.ceil(steps * max(env.action_spec.axes[0].high / arm.speed_m_s, 1)) if arm else steps
    launch = {"step_limit": steps, **given, "task": task, "seed": seed}
    solved: dict[str, list[bool]] = {}
    stops: dict[str, object] = {}
    with rehearsal.rehearsing(launch, shift or "none") as operator:
        for view in dict.fromkeys(["none", shift or "none"] if jobs else []):
            if view != "none":
                operator.call("standin/knock")
            solved[view] = [operator.run_job() for _ in range(jobs)]
            print(f"Shift {view}: {sum(solved[view])} of {jobs} jobs solved.", flush=True)
        for fault in rehearsal.FAULTS if faults else ():
            time_s, reason = operator.stop_time_s(fault)
            stops[fault] = {"time_ms": round(1e3 * time_s), "reason": reason}
            print(f"{fault}: told to stop after {1e3 * time_s:.0f} ms. {reason}", flush=True)
    if out:
        figures = {
            "format_version": 1,
            "task": task,
            "seed": seed,
            "step_limit": launch["step_limit"],
            "solved": solved,
        }
        write_atomically(
            out, (json.dumps(figures | {"unforced_faults": operator.faults, "stops": stops}) + "\n").encode()
        )
