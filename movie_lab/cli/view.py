"""`movie-ros bench view`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Seed, progress_display
from movie_ros.core.errors import ConfigError


def view(
    footage: Annotated[Path, typer.Argument(help="The folder of real footage that results/view.md describes.")],
    out: Annotated[Path, typer.Option(help="A JSON file for the figures.")],
    lab: Annotated[
        Path | None,
        typer.Option(help="Instead, train a model on the lab's episodes in this folder, and play others to the nodes."),
    ] = None,
    seed: Seed = 1000,
) -> None:
    """Measure the corrector on real footage, beside no correction and OpenCV's feature matching."""
    if not footage.is_dir():
        raise ConfigError(f"{footage} is not a folder. Name the footage that results/view.md describes.")
    from movie_lab.benchmark.view_runs import measure_view

    with progress_display() as show:
        measure_view(footage, lab, seed, out, show)
    print(f"Saved {out}.")
