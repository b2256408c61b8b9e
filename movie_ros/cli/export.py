"""`movie-ros export`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.adaptation.settings import resolve_settings
from movie_ros.cli.console import Overrides
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.files import require_writable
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
    from movie_ros.control import export as exporting
    from movie_ros.model.folder import load_model
    from movie_ros.model.weights import Packet, read_packet

    for path in (out / name for name in exporting.FILES):
        if path.exists() and not overwrite:
            raise ConfigError(f"{path} exists. Choose another --out, or add --overwrite.")
        require_writable(path)
    loaded = load_model(model_folder(task, model))
    planner = resolve_settings("none", loaded.config.planner, split_pairs(overrides or [])).planner
    if planner.deadline_ms or planner.precision == "tf32":
        raise ConfigError(
            "A file cannot hold a deadline or tf32. Set planner.deadline_ms=0 and planner.precision=fp32."
        )
    try:
        exporting.export(loaded.with_planner(planner), Packet.from_bytes(read_packet(memory)) if memory else None, out)
    except (OSError, WeightsError) as error:
        raise ConfigError(f"Cannot export the adaptation in {memory}: {error}") from None
    print(f"Saved {', '.join(exporting.FILES)} in {out}.")
