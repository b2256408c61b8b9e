"""A URDF's links and joints, and where its meshes are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from movie_ros.core.errors import ConfigError
from movie_ros.view.geometry import Floats, Matrix
from movie_ros.view.spatial.arm import Joint
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of, unit

MAX_URDF_BYTES = 4 << 20
KINDS = {"fixed": "fixed", "revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic"}


@dataclass(frozen=True)
class Tree:
    robot: Element
    links: list[str]  # the root first
    joints: list[Joint]  # joint `n` moves link `n + 1`


def urdf_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_URDF_BYTES >> 20} MiB for a URDF.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Name the arm's URDF.") from None


@contextmanager
def refusing_urdf(source: object) -> Iterator[None]:
    """Turns what is wrong with a URDF into an error that names `source`."""
    try:
        yield
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ConfigError(f"{source} is not a URDF that can be used: {fault}.") from None


def tree_of(urdf: bytes | str) -> Tree:
    robot = ElementTree.fromstring(urdf)
    if any("xacro" in element.tag for element in robot.iter()):
        raise ValueError("it is a xacro file. Expand it first, with `xacro FILE > arm.urdf`")
    declared = [link.attrib["name"] for link in robot.findall("link")]
    ends = {
        element: [attributes(element, role)["link"] for role in ("parent", "child")]
        for element in robot.findall("joint")
    }
    for element, names in ends.items():
        if missing := [name for name in names if name not in declared]:
            raise ValueError(f"the joint {element.get('name')} names the link {missing[0]}, which is missing")
    children = [child for _, child in ends.values()]
    links = [name for name in declared if name not in children]
    if len(links) != 1 or len(set(children)) < len(children):
        raise ValueError("its links must form one tree")
    joints = []
    for number, name in enumerate(links):  # which grows as the tree is walked
        for element, (parent, child) in ends.items():
            if parent == name:
                joints.append(_joint(element, number))
                links.append(child)
    return Tree(robot, links, joints)


def attributes(element: Element, tag: str) -> dict[str, str]:
    found = element.find(tag)
    return {} if found is None else found.attrib


def numbers(text: str, count: int) -> Floats:
    parsed = np.array(text.split(), float)
    if len(parsed) != count or not np.isfinite(parsed).all():
        raise ValueError(f"{text!r} must be {count} finite numbers")
    return parsed


def number(text: str) -> float:
    return float(numbers(text, 1)[0])


def rotation_of_rpy(rpy_rad: Any) -> Matrix:
    roll, pitch, yaw = np.diag(rpy_rad)
    return rotation_of(yaw) @ rotation_of(pitch) @ rotation_of(roll)


def origin_of(element: Element) -> Pose:
    origin = attributes(element, "origin")
    return pose_of(rotation_of_rpy(numbers(origin.get("rpy", "0 0 0"), 3)), numbers(origin.get("xyz", "0 0 0"), 3))


def mesh_file(name: str, folder: Path) -> Path:
    """A package is a folder of its name above the URDF or beside such a folder, or one that ROS has installed."""
    if not name.startswith("package://"):
        candidates = [folder / name.removeprefix("file://")]
    else:
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        roots = [folder, *folder.parents, *(Path(prefix, "share") for prefix in prefixes)]
        candidates = [root / name.removeprefix("package://") for root in roots]
    for path in candidates:
        if path.is_file():
            return path
    raise ValueError(f"the mesh {name} is not found. Put its package beside the URDF, or source its ROS workspace")


def _joint(element: Element, parent: int) -> Joint:
    name = element.attrib["name"]
    kind = element.attrib["type"]
    if kind not in KINDS:
        raise ValueError(f"the joint {name} is {kind}, and must be one of {', '.join(KINDS)}")
    limit = attributes(element, "limit")
    limited = kind in ("revolute", "prismatic") and ("lower" in limit or "upper" in limit)
    mimic = attributes(element, "mimic")
    # Exporters give a fixed joint an axis of no length.
    axis = numbers("1 0 0" if kind == "fixed" else attributes(element, "axis").get("xyz", "1 0 0"), 3)
    if not axis.any():
        raise ValueError(f"the axis of the joint {name} has no length")
    return Joint(
        name,
        KINDS[kind],
        parent,
        origin=tuple(origin_of(element).ravel().tolist()),
        axis=tuple(unit(axis).tolist()),
        limits=(number(limit.get("lower", "0")), number(limit.get("upper", "0"))) if limited else (),
        mimics=mimic.get("joint", ""),
        multiplier=number(mimic.get("multiplier", "1")),
        offset=number(mimic.get("offset", "0")),
    )
