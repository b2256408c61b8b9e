"""`movie-ros bench faults`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros
from sim_bridge.rendering import select_gl


def faults(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Of robot.launch.py.")
    ] = None,
    fault: Annotated[list[str] | None, typer.Option(help="Only this one. Repeatable.")] = None,
    short: Annotated[bool, typer.Option("--short", help="One of each kind.")] = False,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the findings.")] = None,
) -> None:
    """Break the real nodes while they drive the stand-in's arm. Fails on an unsafe command or a lost file."""
    require_ros()
    select_gl()
    from movie_lab.benchmark.fault_runs import run_faults
    from movie_lab.benchmark.faults import SHORT

    names = fault or (SHORT if short else None)
    if failed := run_faults(names, split_pairs(arguments or [], ":="), out):
        raise SystemExit(f"Not survived: {', '.join(failed)}.")
