"""`movie-ros demo`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Seed, progress_display
from movie_ros.ros.runner import require_ros


def demo(
    out: Annotated[Path, typer.Option(help="A folder for the video, results and log.")] = Path("out/demo"),
    port: Annotated[int, typer.Option(help="Of the REST status; 0 takes any free one.")] = 8000,
    episodes: Annotated[int, typer.Option(min=1, max=20, help="Per phase; the last has twice as many.")] = 5,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Push a cube, knock the camera, fail, correct the view and succeed again, over real ROS 2 nodes."""
    require_ros()
    from sim_bridge.demo import run_demo

    raise typer.Exit(run_demo(out, episodes, {"port": port, "seed": seed, "device": device}, progress_display))
