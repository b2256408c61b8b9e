"""`movie-ros import`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import TASK_HELP, Overwrite
from movie_ros.core.errors import ConfigError, ModelError, require_known
from movie_ros.core.files import write_atomically
from movie_ros.model.catalog import require_vacant
from movie_ros.model.published import config_of, published_planner
from movie_ros.recording.episodes import Description, describe
from sim_bridge.tasks import make_env

ADAPTATION_FILE = "adaptation.safetensors"
UNKNOWN_EPISODE_STEPS = 500
# The original code stores no schedule, so a loaded model plans with the spread that training began with.
LOADED_MIN_STD = {"tdmpc": 0.5, "modem": 0.1, "tdmpc2": 0.05}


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
    from movie_ros.model.checkpoint import Checkpoint
    from movie_ros.model.folder import save_model
    from movie_ros.model.weights import Packet

    require_vacant(out, overwrite)
    source = Checkpoint(checkpoint)
    robot, episode_steps = _robot(task, data)
    for name in skip_state or []:
        require_known("state channel", name, robot.observation.state_names)
    state = tuple(channel for channel in robot.observation.state if channel.name not in (skip_state or []))
    if source.action_size != robot.action.size:
        raise ModelError(f"{checkpoint}: _pi gives {source.action_size} actions; {robot.task} has {robot.action.size}.")
    if source.kind == "modem" and source.state_size != len(state):
        raise ModelError(
            f"{checkpoint}: _state_encoder reads {source.state_size} numbers, and {robot.task} senses {len(state)}: "
            f"{', '.join(channel.name for channel in state)}. Use --skip-state, or describe the robot with --data."
        )
    planner = published_planner(source.kind, source.action_size, episode_steps)
    planner = planner.model_copy(update={"min_std": LOADED_MIN_STD[source.kind]})
    observation = robot.observation.model_copy(update={"state": state})
    config = config_of(source.sizes(image_px), robot.task, observation, robot.action, planner)
    model, eyes = source.load(config.model_copy(update={"training": {"imported_from": checkpoint.name}}))
    save_model(model, out)
    print(f"Saved {out}: {source.kind}, {config.observation.frame_stack} x {config.observation.width_px} px.")
    if eyes:
        write_atomically(out / ADAPTATION_FILE, Packet.of(eyes, model.base_hash(), "imported", 1).to_bytes())
        print(f"Its STNs are in {out / ADAPTATION_FILE}. Name that as the memory of method `movie`.")


def _robot(task: str | None, data: Path | None) -> tuple[Description, int]:
    if data and not task:
        return describe(data), UNKNOWN_EPISODE_STEPS
    if data or not task:
        raise ConfigError("A checkpoint does not say what robot it is for. Give either --task or --data.")
    with closing(make_env(task)) as env:
        return Description(task=task, observation=env.observation_spec, action=env.action_spec), env.episode_steps
