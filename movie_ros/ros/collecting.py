"""`movie-ros collect --cell`: episodes of a real cell, through its safety layer, with no model."""

import re
import time
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from movie_ros import graph
from movie_ros.cell import Cell, read_cell
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.files import claimed
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.recording.episodes import DESCRIPTION_FILE, Description, begin_folder, describe
from movie_ros.robots.arm_specs import arm_action, arm_state
from movie_ros.robots.shadow import joint_map
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import Runner

SIDE_PX = 84
PERIOD_S = 0.04


def described(cell: Cell, name: str, axes: str) -> Description:
    """What a model of this cell will see and command."""
    if arm := cell.arm:
        require_known("--axes", axes, ("xy", "xyz"))
        state = arm_state(axes, gripper=arm.gripper)
        action = arm_action(axes, arm.speed_m_s, arm.acceleration_m_s2, PERIOD_S, gripper=arm.gripper)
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


def collect_cell(file: Path, out: Path, axes: str | None, explore: bool, seed: int) -> int:
    """Runs until Ctrl-C, and returns the exit code. Each run adds one bag to `out`."""
    with claimed([out / DESCRIPTION_FILE], [file]):
        return _collect(file, out.resolve(), axes, explore, seed)


def _collect(file: Path, out: Path, axes: str | None, explore: bool, seed: int) -> int:
    cell = read_cell(file)
    if cell.joints and not explore:
        raise ConfigError("A gamepad cannot steer so many joints. Add --explore.")
    if axes or not (out / DESCRIPTION_FILE).exists():
        begin_folder(out, described(cell, re.sub(r"[^\w-]+", "-", out.name), axes or "xyz"))
    description = describe(out)
    cell.require_model(description.observation, description.action)
    bag = next(folder for number in count() if not (folder := out / f"bag_{number:03}").exists())
    hardware = {"model": str(out), "cell": str(file.expanduser().resolve())}
    nodes: dict[str, Mapping[str, str | int]] = {
        "camera": hardware,
        "robot": hardware,
        "collector": {**hardware, "explore": explore, "seed": seed},
        "recorder": {"folder": str(bag)},
    }
    specs = [graph.node_spec(name, parameters, required=True) for name, parameters in nodes.items()]
    stopping = catch_stop_signals()
    print(f"Recording into {bag}. Call robot/enable, then mark a start. Ctrl-C ends.", flush=True)
    with Runner(graph.Graph(graph.Arguments.model_validate({}), specs)) as runner:
        while not (stopping() or runner.ended()):
            time.sleep(0.1)
    return runner.exit_code
