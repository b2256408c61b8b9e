"""Arms of three makes, as URDFs with the cells that drive them."""

from contextlib import closing
from functools import cache
from pathlib import Path

from movie_ros.cell import read_cell
from movie_ros.robots.chain import chain_of
from sim_bridge.standin.rehearsal import standin_cell
from sim_bridge.tasks.xarm.makes import MAKES
from sim_bridge.tasks.xarm.reach import Reach
from support import EXAMPLES

# As so_arm101_description has them: each joint, its origin, its rpy and its range.
SO101 = (
    ("shoulder_pan", "0.0388353 0 0.0624", "3.14159 0 -3.14159", -1.91986, 1.91986),
    ("shoulder_lift", "-0.0303992 -0.0182778 -0.0542", "-1.5708 -1.5708 0", -1.74533, 1.74533),
    ("elbow_flex", "-0.11257 -0.028 0", "0 0 1.5708", -1.69, 1.54),
    ("wrist_flex", "-0.1349 0.0052 0", "0 0 -1.57", -1.6, 1.6),
    ("wrist_roll", "0 -0.0611 0.0181", "-1.57 3.14 0", -2.3, 2.3),
)
SO101_REST_RAD = 0.0, -0.1, 0.3, 1.2, 0.0


def _so101_urdf():
    links = ["base_link", *(f"{name}_link" for name, *_ in SO101)]
    joints = [
        f'<joint name="{name}_joint" type="revolute"><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 0 1"/>'
        f'<parent link="{parent}"/><child link="{name}_link"/>'
        f'<limit velocity="10" lower="{low}" upper="{high}"/></joint>'
        for parent, (name, xyz, rpy, low, high) in zip(links, SO101, strict=False)
    ]
    frame = (
        '<joint name="gripper_frame_joint" type="fixed"><origin xyz="-0.0079 -0.0002 -0.0981" rpy="0 3.14159 0"/>'
        '<parent link="wrist_roll_link"/><child link="gripper_frame_link"/><axis xyz="0 0 0"/></joint>'
    )
    declared = "".join(f'<link name="{name}"/>' for name in (*links, "gripper_frame_link"))
    return f"<robot>{declared}{''.join(joints)}{frame}</robot>"


@cache
def arm(make):
    """Its URDF, its settings, and joint positions inside its workspace."""
    if make == "so101":
        return _so101_urdf(), read_cell(EXAMPLES / "cells/so101.yaml").arm, SO101_REST_RAD
    settings = read_cell(standin_cell("xarm-reach", make)).arm
    with closing(Reach(MAKES[make])) as env:
        env.servo.place([0.42, 0.0, 0.15])
        return env.urdf(), settings, tuple(env.data.qpos[: len(MAKES[make].links)])


def chain(make, **changes):
    urdf, settings, _ = arm(make)
    return chain_of(urdf, settings.model_copy(update=changes), make, Path())
