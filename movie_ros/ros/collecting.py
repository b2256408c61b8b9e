"""`movie-ros collect --cell`: episodes of a real cell, through its safety layer."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from movie_ros import graph
from movie_ros.cell import Cell, read_cell
from movie_ros.core.errors import ConfigError, look_up
from movie_ros.core.files import claimed
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.model.catalog import read_config
from movie_ros.recording.episodes import DESCRIPTION_FILE, Description, begin_folder, describe
from movie_ros.robots.arm_specs import arm_action, arm_state
from movie_ros.robots.shadow import joint_map
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import Runner

SIDE_PX = 84
PERIOD_S = 0.04
JOB_COLLECTOR = "movie_ros.ros.run_job_collector"
# What the tool moves along, and what it turns about.
AXES = {"xy": ("xy", ""), "xyz": ("xyz", ""), "xyz-yaw": ("xyz", "z"), "xyz-rpy": ("xyz", "xyz")}


def described(cell: Cell, name: str, axes: str) -> Description:
    """What a model of this cell will see and command."""
    if arm := cell.arm:
        along, turns = look_up("--axes", axes, AXES)
        state = arm_state(along, gripper=arm.gripper, turns=turns)
        limits = arm.speed_m_s, arm.acceleration_m_s2, PERIOD_S
        action = arm_action(along, *limits, gripper=arm.gripper, turns=turns, turn_rad_s=arm.turn_rad_s)
    else:
        assert cell.joints
        joints = joint_map(cell.joints)
        if not joints:
            raise ConfigError("The cell has no joints. Give joints.preset or joints.map.")
        ends = {
            name: sorted(one.sign * (end - one.offset) for end in (one.low, one.high)) for name, one in joints.items()
        }
        moved = tuple(Axis(name=name, unit="rad", low=low, high=high) for name, (low, high) in ends.items())
        state = tuple(Channel(name=name, unit="rad") for name in joints)
        action = ActionSpec(axes=moved, period_s=PERIOD_S, stop="hold", delay_steps=1)
    observation = ObservationSpec(height_px=SIDE_PX, width_px=SIDE_PX, state=state, state_is_input=not arm)
    return Description(task=name, observation=observation, action=action)


def collect_cell(file: Path, out: Path, axes: str | None, explore: bool, seed: int, model: Path | None = None) -> int:
    """Runs until Ctrl-C, and returns the exit code. Each run adds one bag to `out`."""
    with claimed([out / DESCRIPTION_FILE], [file]):
        return _collect(file, out.resolve(), axes, explore, seed, model)


def _begin(cell: Cell, out: Path, axes: str | None, model: Path | None) -> None:
    """A folder that exists keeps its own description, if the new episodes fit it."""
    old = describe(out) if (out / DESCRIPTION_FILE).exists() else None
    if model:
        config = read_config(model)
        new = Description(task=config.task, observation=config.observation, action=config.action)
    else:
        new = old if old and not axes else described(cell, re.sub(r"[^\w-]+", "-", out.name), axes or "xyz")
    cell.require_model(new.observation, new.action)
    if not (old and _recorded(old) == _recorded(new)):
        begin_folder(out, new)


def _recorded(description: Description) -> tuple[object, ...]:
    """All that decides what a bag holds."""
    observation = description.observation
    return observation.frame_shape, observation.state, description.action.axes, description.action.period_s


def _collect(file: Path, out: Path, axes: str | None, explore: bool, seed: int, model: Path | None) -> int:
    cell = read_cell(file)
    if cell.joints and not explore:
        raise ConfigError("A gamepad cannot steer so many joints. Add --explore.")
    _begin(cell, out, axes, model)
    bag = next(folder for number in count() if not (folder := out / f"bag_{number:03}").exists())
    hardware = {"model": str(model.resolve() if model else out), "cell": str(file.expanduser().resolve())}
    nodes: dict[str, Mapping[str, str | int]] = {
        "camera": hardware,
        "robot": hardware,
        "collector": {**hardware, "explore": explore, "seed": seed},
        "recorder": {"folder": str(bag)},
    }
    specs = [graph.node_spec(name, parameters, required=True) for name, parameters in nodes.items()]
    if model:
        specs = [replace(spec, module=JOB_COLLECTOR) if spec.name == "collector" else spec for spec in specs]
    stopping = catch_stop_signals()
    print(f"Recording into {bag}. Call robot/enable, then mark a start. Ctrl-C ends.", flush=True)
    with Runner(graph.Graph(graph.Arguments.model_validate({}), specs)) as runner:
        while not (stopping() or runner.ended()):
            time.sleep(0.1)
    return runner.exit_code
