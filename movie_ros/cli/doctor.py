"""`movie-ros doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli import upper


def doctor(
    task: Annotated[str, typer.Option(help="Whose shipped model to check.")] = "xarm-push",
    model: Annotated[Path | None, typer.Option(help="A model folder, instead.")] = None,
    cell: Annotated[Path | None, typer.Option(help="Also listen to this cell's camera and robot.")] = None,
    patience_s: Annotated[float, typer.Option(min=1, max=600, help="How long to listen, at most.")] = 15.0,
) -> None:
    """Check ROS, rendering, the GPU, a model and a cell, and say how to fix each. It moves nothing."""
    from movie_ros.ros.doctor import check_all

    raise typer.Exit(0 if check_all(task, model, cell, patience_s, upper.select_gl) else 1)
