"""Turns a checkpoint of the original code into a model folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

from movie_ros.core.errors import ModelError, require_known
from movie_ros.core.files import require_distinct
from movie_ros.model.catalog import claimed_for_model, model_files, require_vacant
from movie_ros.model.checkpoint import Checkpoint
from movie_ros.model.folder import replace_model
from movie_ros.model.published import config_of, published_planner
from movie_ros.model.weights import Packet
from movie_ros.recording.episodes import Description

ADAPTATION_FILE = "adaptation.safetensors"
# The original code stores no schedule, so a loaded model plans with the spread that training began with.
LOADED_MIN_STD = {"tdmpc": 0.5, "modem": 0.1, "tdmpc2": 0.05}


def import_model(
    checkpoint: Path,
    out: Path,
    describe_robot: Callable[[], tuple[Description, int]],
    image_px: int | None,
    skipped_channels: Sequence[str],
    *,
    overwrite: bool,
) -> str:
    """`describe_robot` also gives the steps in an episode. Returns what was saved, in words."""
    require_distinct([out / ADAPTATION_FILE, *model_files(out)], [checkpoint])
    require_vacant(out, overwrite)
    source = Checkpoint(checkpoint)
    robot, episode_steps = describe_robot()
    for name in skipped_channels:
        require_known("state channel", name, robot.observation.state_names)
    state = tuple(channel for channel in robot.observation.state if channel.name not in skipped_channels)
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
    model, adapted_eyes = source.load(config.model_copy(update={"training": {"imported_from": checkpoint.name}}))

    summary = f"Saved {out}: {source.kind}, {config.observation.frame_stack} x {config.observation.width_px} px."
    companions = {}
    if adapted_eyes:
        companions[out / ADAPTATION_FILE] = Packet.of(adapted_eyes, model.base_hash(), "imported", 1).to_bytes()
        summary += f"\nIts STNs are in {out / ADAPTATION_FILE}. Name that as the memory of method `movie`."
    with claimed_for_model(out, overwrite):
        replace_model(model, out, companions)
    return summary
