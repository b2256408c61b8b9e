"""Reads an arm's shape from its URDF and the meshes that this names."""

import os
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from movie_ros.core.errors import ConfigError, headline
from movie_ros.view.geometry import Floats
from movie_ros.view.spatial import shapes
from movie_ros.view.spatial.arm import Arm, Joint, Shell
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of, unit
from movie_ros.view.spatial.shapes import Triangles

MAX_URDF_BYTES = 4 << 20
MAX_MESH_BYTES = 64 << 20
MAX_LINK_M = 3.0
MAX_AREA_M2 = 10.0  # ten times a UR10's
KINDS = {"fixed": "fixed", "revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic"}


def read_urdf(path: Path) -> Arm:
    try:
        if path.stat().st_size > MAX_URDF_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_URDF_BYTES >> 20} MiB for a URDF.")
        return arm_of(path.read_bytes(), path)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Name the arm's URDF.") from None


def arm_of(urdf: bytes | str, path: Path) -> Arm:
    """`path` names it in errors, and its meshes are looked for from there."""
    try:
        robot = ElementTree.fromstring(urdf)
        if any("xacro" in element.tag for element in robot.iter()):
            raise ValueError("it is a xacro file. Expand it first, with `xacro FILE > arm.urdf`")
        return _arm(robot, path.resolve().parent)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path} is not a URDF that can be used: {fault}.") from None


def _arm(robot: Element, folder: Path) -> Arm:
    links = {link.attrib["name"]: link for link in robot.findall("link")}
    elements = robot.findall("joint")
    children = [_link_of(element, "child") for element in elements]
    names = [name for name in links if name not in children]
    if len(names) != 1 or len(set(children)) < len(children):
        raise ValueError("its links must form one tree")
    joints = []
    for parent, name in enumerate(names):  # which grows as the tree is walked
        for element in elements:
            if _link_of(element, "parent") == name:
                joints.append(_joint(element, parent))
                names.append(_link_of(element, "child"))

    surfaces = {number: _link_triangles(links[name], folder) for number, name in enumerate(names)}
    area_m2 = sum(np.linalg.norm(shapes.area_vectors(triangles), axis=1).sum() for triangles in surfaces.values())
    if not 0 < area_m2 <= MAX_AREA_M2:
        raise ValueError(f"its shapes cover {area_m2:.1f} m², and must cover up to {MAX_AREA_M2:g}. Give the arm alone")
    shells = {number: shapes.sampled_shell(triangles) for number, triangles in surfaces.items() if len(triangles)}
    driven = {joint.name for joint in joints if joint.kind != "fixed" and not joint.mimics}
    return Arm(
        tuple(joints),
        tuple(element.attrib["name"] for element in elements if element.attrib["name"] in driven),
        Shell(
            np.hstack([one.points_m for one in shells.values()]), np.hstack([one.normals for one in shells.values()])
        ),
        np.repeat(np.array(list(shells), np.int32), [one.points_m.shape[1] for one in shells.values()]),
    )


def _attributes(element: Element, tag: str) -> dict[str, str]:
    found = element.find(tag)
    return {} if found is None else found.attrib


def _link_of(joint: Element, role: str) -> str:
    return _attributes(joint, role)["link"]


def _numbers(text: str, count: int) -> Floats:
    numbers = np.array(text.split(), float)
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise ValueError(f"{text!r} must be {count} finite numbers")
    return numbers


def _number(text: str) -> float:
    return float(_numbers(text, 1)[0])


def _origin(element: Element) -> Pose:
    origin = _attributes(element, "origin")
    roll, pitch, yaw = np.diag(_numbers(origin.get("rpy", "0 0 0"), 3))
    return pose_of(rotation_of(yaw) @ rotation_of(pitch) @ rotation_of(roll), _numbers(origin.get("xyz", "0 0 0"), 3))


def _joint(element: Element, parent: int) -> Joint:
    name = element.attrib["name"]
    kind = element.attrib["type"]
    if kind not in KINDS:
        raise ValueError(f"the joint {name} is {kind}, and must be one of {', '.join(KINDS)}")
    limit = _attributes(element, "limit")
    limited = kind in ("revolute", "prismatic") and ("lower" in limit or "upper" in limit)
    mimic = _attributes(element, "mimic")
    return Joint(
        name,
        KINDS[kind],
        parent,
        origin=tuple(_origin(element).ravel().tolist()),
        axis=tuple(unit(_numbers(_attributes(element, "axis").get("xyz", "1 0 0"), 3)).tolist()),
        limits=(_number(limit.get("lower", "0")), _number(limit.get("upper", "0"))) if limited else (),
        mimics=mimic.get("joint", ""),
        multiplier=_number(mimic.get("multiplier", "1")),
        offset=_number(mimic.get("offset", "0")),
    )


def _link_triangles(link: Element, folder: Path) -> Triangles:
    """Of what is seen, or else of what collides."""
    parts = [np.zeros((0, 3, 3))]
    for part in link.findall("visual") or link.findall("collision"):
        origin = _origin(part)
        parts += [_triangles(shape, folder) @ origin[:3, :3].T + origin[:3, 3] for shape in part.findall("geometry/*")]
    triangles = np.concatenate(parts)
    if not (reach_m := np.abs(triangles).max(initial=0)) < MAX_LINK_M:
        raise ValueError(f"the link {link.get('name')} reaches {reach_m:.0f} m. A mesh in millimetres needs a scale")
    return np.asarray(triangles[np.linalg.norm(shapes.area_vectors(triangles), axis=1) > 0])


def _triangles(shape: Element, folder: Path) -> Triangles:
    given = shape.attrib
    if shape.tag == "box":
        return shapes.box(_numbers(given["size"], 3))
    if shape.tag == "cylinder":
        return shapes.cylinder(_number(given["radius"]), _number(given["length"]))
    if shape.tag == "sphere":
        return shapes.sphere(_number(given["radius"]))
    if shape.tag != "mesh":
        raise ValueError(f"it has a {shape.tag}, and a shape must be a box, cylinder, sphere or mesh")
    scale = _numbers(given.get("scale", "1 1 1"), 3)
    triangles = _mesh(_mesh_file(given["filename"], folder)) * scale
    return triangles if scale.prod() > 0 else triangles[:, ::-1]  # a mirror turns them inside out


def _mesh_file(name: str, folder: Path) -> Path:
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


def _mesh(path: Path) -> Triangles:
    import trimesh  # slow to import, and most commands never need it

    if path.stat().st_size > MAX_MESH_BYTES:
        raise ValueError(f"the mesh {path} is over the limit of {MAX_MESH_BYTES >> 20} MiB")
    try:
        scene = trimesh.load_scene(path, skip_materials=True)
        triangles = np.asarray((scene.convert_units("m") if scene.units else scene).to_mesh().triangles)
    except Exception as error:  # each of its readers has errors of its own
        raise ValueError(f"the mesh {path} cannot be read ({headline(error)}). Use STL, OBJ or COLLADA") from None
    if not len(triangles):
        raise ValueError(f"the mesh {path} has no triangles. Use STL, OBJ or COLLADA")
    return triangles
