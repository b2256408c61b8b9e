"""`movie-ros replay`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.adaptation.settings import resolve_settings
from movie_ros.cli.console import Device, Overrides, Seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import require_writable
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
    require_writable(memory)
    import torch

    from movie_ros.adaptation.learner import Learner
    from movie_ros.adaptation.memory import Memory
    from movie_ros.model.folder import load_model
    from movie_ros.planning.backends import resolve_device
    from movie_ros.recording.playback import read_transitions

    torch.set_num_threads(1)
    loaded = load_model(model_folder(task, model))
    config = loaded.config
    settings = resolve_settings(method, config.planner, split_pairs(overrides or []))
    if settings.tunes_dynamics:
        raise ConfigError("Only the eyes are saved, so dynamics_rate works in `movie-ros eval` alone.")
    learner = Learner(loaded, method, settings.method, seed, resolve_device(device))
    require_writable(memory)
    kept = Memory(memory, learner)
    for transition in read_transitions(bag, config.observation, config.action, namespace):
        learner.observe(transition)
        while learner.update():
            pass
    packet, report = learner.take_packet(), learner.report()
    if packet is None:
        raise ConfigError(f"Method {method!r} gave no weights to save. Choose one that learns.")
    kept.keep(packet)
    if not kept.save():
        raise ConfigError("Learning diverged, so nothing was saved. Lower the method's rates.")
    outcome = f"{report.state}. {report.reason or ''}".strip()
    print(f"Saved {memory} after {report.transitions} transitions and {report.updates} updates. Its state: {outcome}")
