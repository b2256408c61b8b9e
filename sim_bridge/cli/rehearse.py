"""`movie-ros rehearse`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Seed, Task
from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros

ArmMake = Annotated[str, typer.Option(help="The stand-in's: xarm7, ur5e or fr3.")]
LivedIn = Annotated[bool, typer.Option("--lived-in", help="A worn bench, with shadows, drifting light and clutter.")]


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
    controller: Annotated[
        str, typer.Option(help="Whose laws the stand-in follows: humble, humble_relay, jazzy or sdk.")
    ] = "humble",
    arm: ArmMake = "xarm7",
    lived_in: LivedIn = False,
    home_jobs: Annotated[int | None, typer.Option(min=0, help="On the training view, if not --jobs.")] = None,
) -> None:
    """Run robot.launch.py, job after job, against a MuJoCo stand-in for the camera and the robot."""
    require_ros()
    from sim_bridge.standin.jobs import rehearse_jobs

    given = split_pairs(arguments or [], ":=")
    rehearse_jobs(
        task,
        given,
        out,
        jobs=jobs,
        shift=shift or "none",
        faults=faults,
        seed=seed,
        controller=controller,
        arm=arm,
        lived_in=lived_in,
        home_jobs=home_jobs,
    )
