"""`movie-ros bench soak`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros
from sim_bridge.rendering import select_gl

MAX_MINUTES = 365 * 24 * 60


def soak(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Of sim.launch.py.")] = None,
    minutes: Annotated[float, typer.Option(min=0, max=MAX_MINUTES)] = 30,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
) -> None:
    """Run the nodes for long, swapping weights all the time, and follow their memory and latency."""
    require_ros()
    select_gl()
    from movie_lab.benchmark.soak import report_soak

    report_soak(split_pairs(arguments or [], ":="), 60 * minutes, out)
