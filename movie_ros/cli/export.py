"""`movie-ros export`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Overrides
from movie_ros.core.errors import ConfigError
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import model_folder


def export(
    out: Annotated[Path, typer.Option(help="A folder for encoder.onnx, planner.onnx and export.json.")],
    task: Annotated[str, typer.Option(help="Whose shipped model to export.")] = "",
    model: Annotated[Path | None, typer.Option(help="A model folder, instead.")] = None,
    memory: Annotated[Path | None, typer.Option(help="A saved adaptation, which goes into the encoder.")] = None,
    overrides: Overrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an export that is already there.")] = False,
) -> None:
    """Write a policy as ONNX files that run without torch. --set takes planner.FIELD=VALUE."""
    if bool(task) == bool(model):
        raise ConfigError("Give either --task or --model.")
    from movie_ros.recording.exporting import export_files

    folder = model_folder(task, model, memory)
    files = export_files(folder, memory, split_pairs(overrides or []), out, overwrite=overwrite)
    print(f"Saved {', '.join(file.name for file in files)} in {out}.")
