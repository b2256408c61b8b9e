"""`movie-ros bench speed`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import progress_display
from movie_ros.core.errors import require_known
from movie_ros.model.catalog import model_folder
from movie_ros.ros.runner import require_ros

MAX_ROUNDS = 10_000
MAX_STEPS = 1_000_000
PARTS = ("model", "corrector")


def speed(
    task: Annotated[
        list[str] | None, typer.Option(help="Shipped models to time. Repeatable.", show_default="xarm-push")
    ] = None,
    steps: Annotated[
        int,
        typer.Option(
            min=0,
            max=MAX_STEPS,
            help="Through the real nodes, per task. 0 leaves out those, and the making of references.",
        ),
    ] = 1000,
    rounds: Annotated[int, typer.Option(min=1, max=MAX_ROUNDS, help="Of each timing at the paper's size.")] = 20,
    device: Annotated[str, typer.Option(help="cuda or auto times the GPU as well as the CPU.")] = "auto",
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
    only: Annotated[str | None, typer.Option(help="model or corrector.", show_default="both")] = None,
    footage: Annotated[
        Path | None, typer.Option(help="The real footage, to time the corrector on.", show_default="a drawn scene")
    ] = None,
) -> None:
    """Time the model against plain PyTorch, the corrector against OpenCV's features, and both through the real nodes.

    It checks the model's fast paths too. Use quiet cores.
    """
    if only:
        require_known("--only", only, PARTS)
    folders = {name: model_folder(name, None) for name in task or ["xarm-push"]}
    if steps:
        require_ros()
    from movie_lab.benchmark.speed import measure_speed

    with progress_display() as show:
        figures = measure_speed([only] if only else PARTS, folders, footage, steps, rounds, device, out, show)
    print(json.dumps(figures, indent=1))
    from movie_lab.benchmark.checks import PASSED

    if failed := [f"{name}: {verdict}" for name, verdict in figures.get("checks", {}).items() if verdict != PASSED]:
        raise SystemExit("A check failed. " + " ".join(failed))
