"""`movie-ros prepare`."""

from pathlib import Path
from typing import Annotated

import typer

import movie_ros
from movie_ros.cli.console import Device, Overrides, Overwrite, Seed, progress_display
from movie_ros.cli.train import require_training_extra
from movie_ros.core.settings import split_pairs


def prepare(
    model: Annotated[Path, typer.Option(help="Any model folder. It is not changed.")],
    data: Annotated[Path, typer.Option(help="A few minutes of episodes from the model's training view.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    seed: Seed = 0,
    device: Device = "auto",
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Add what `live` and `warm` need to a model. Its weights, and so its saved adaptations, stay valid."""
    require_training_extra()
    settings = split_pairs(overrides or [])
    with progress_display() as show:
        summary = movie_ros.prepare(
            model, data, out, settings=settings, seed=seed, device=device, overwrite=overwrite, show=show
        )
    print(f"Saved {out}, prepared for `live`. {summary}")
