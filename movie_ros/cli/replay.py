"""`movie-ros replay`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Device, Overrides, Seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import model_folder


def replay(
    bag: Annotated[Path, typer.Argument(help="From record:=DIR or `ros2 bag record`: its folder, or one file.")],
    memory: Annotated[Path, typer.Option(help="Where the adaptation is saved. One that is there is carried on from.")],
    task: Annotated[str, typer.Option(help="Whose shipped model to adapt.")] = "",
    model: Annotated[Path | None, typer.Option(help="A model folder, instead.")] = None,
    method: Annotated[str, typer.Option(help="See `movie-ros list`, or module:Class.")] = "live",
    namespace: Annotated[str | None, typer.Option(help="Which robot, if the bag holds several.")] = None,
    overrides: Overrides = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Adapt offline from a recording, and save the result for memory:=FILE."""
    if bool(task) == bool(model):
        raise ConfigError("Give either --task or --model.")
    from movie_ros.recording.replaying import adapt_from_bag

    settings = split_pairs(overrides or [])
    folder = model_folder(task, model, memory)
    report = adapt_from_bag(bag, memory, folder, method, settings, namespace, seed, device)
    outcome = f"{report.state}. {report.reason or ''}".strip()
    print(f"Saved {memory} after {report.transitions} transitions and {report.updates} updates. Its state: {outcome}")
