"""`movie-ros bench soak`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.bench_speed import SWAPPING
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros
from sim_bridge.rendering import select_gl


def soak(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Of sim.launch.py.")] = None,
    minutes: Annotated[float, typer.Option(min=0)] = 30,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
) -> None:
    """Run the nodes for long, swapping weights all the time, and follow their memory and latency."""
    require_ros()
    select_gl()
    from movie_ros.benchmark import soak

    if out:
        require_writable(out)
    given = split_pairs(arguments or [], ":=")
    launch, windows = {"shift": "moving", **({} if "method" in given else SWAPPING), **given}, []
    for window in soak.soak(launch, 60 * minutes):
        windows.append(window)
        print(json.dumps(window), flush=True)
        if out:
            figures = {"format_version": 1, "arguments": launch, "windows": windows}
            write_atomically(out, (json.dumps(figures, indent=1) + "\n").encode())
