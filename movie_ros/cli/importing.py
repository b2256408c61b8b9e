"""`movie-ros import`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli import upper
from movie_ros.cli.console import TASK_HELP, Overwrite
from movie_ros.core.errors import ConfigError
from movie_ros.recording.episodes import Description, describe

UNKNOWN_EPISODE_STEPS = 500  # only TD-MPC2's discount depends on it


def import_checkpoint(
    checkpoint: Annotated[Path, typer.Argument(help="A .pt file of TD-MPC, MoDem, MoVie or TD-MPC2.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    task: Annotated[str | None, typer.Option(help=f"What it commands and senses. {TASK_HELP}")] = None,
    data: Annotated[Path | None, typer.Option(help="Instead of --task: a folder with episodes.json.")] = None,
    image_px: Annotated[int | None, typer.Option(min=16, max=1024, show_default="the published size")] = None,
    skip_state: Annotated[list[str] | None, typer.Option(help="A state channel that it does not read.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn a checkpoint of the original code into a model folder."""
    from movie_ros.training.importing import import_model

    print(import_model(checkpoint, out, partial(_robot, task, data), image_px, skip_state or [], overwrite=overwrite))


def _robot(task: str | None, data: Path | None) -> tuple[Description, int]:
    if data and not task:
        return describe(data), UNKNOWN_EPISODE_STEPS
    if data or not task:
        raise ConfigError("A checkpoint does not say what robot it is for. Give either --task or --data.")
    return upper.describe_task(task)
