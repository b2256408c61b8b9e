"""The URDF of a simulated arm, as its maker would supply it: shapes and joints, and no colours."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np
from numpy.typing import NDArray

GEOM = mujoco.mjtGeom
FIRST_HIDDEN_GROUP = 3  # by MuJoCo's default


def urdf_of(model: mujoco.MjModel, base: str, meshes: Path = Path()) -> str:
    """Of `base` and the bodies on it, with at most one joint each, at its origin. A mesh is NAME.stl in `meshes`."""
    robot = Element("robot", name=base)
    bodies = [model.body(base)]
    for body in bodies:  # which grows as the tree is walked
        bodies += map(model.body, np.flatnonzero(model.body_parentid == body.id))
        link = SubElement(robot, "link", name=body.name)
        for geom in map(model.geom, np.flatnonzero(model.geom_bodyid == body.id)):
            if geom.rgba[3] == 0 or geom.group[0] >= FIRST_HIDDEN_GROUP:
                continue
            if geom.type[0] == GEOM.mjGEOM_MESH:
                _add_mesh(link, model, geom, meshes)
            else:
                _add_geom(link, geom)
        if body.name != base:
            _add_joint(robot, model, body)
    return tostring(robot, "unicode")


def _add_joint(robot: Element, model: mujoco.MjModel, body: "mujoco._structs._MjModelBodyViews") -> None:
    joint = SubElement(robot, "joint", name=f"{body.name}_mount", type="fixed")
    SubElement(joint, "parent", link=model.body(body.parentid[0]).name)
    SubElement(joint, "child", link=body.name)
    _add_origin(joint, body.pos, _rotation(body.quat))
    if body.jntnum[0]:
        moved_by = model.joint(body.jntadr[0])
        joint.set("name", moved_by.name)
        joint.set("type", "prismatic" if moved_by.type[0] == mujoco.mjtJoint.mjJNT_SLIDE else "revolute")
        SubElement(joint, "axis", xyz=_text(moved_by.axis))
        SubElement(joint, "limit", lower=str(moved_by.range[0]), upper=str(moved_by.range[1]), effort="0", velocity="0")


def _add_mesh(link: Element, model: mujoco.MjModel, geom: "mujoco._structs._MjModelGeomViews", meshes: Path) -> None:
    # MuJoCo moves a mesh to its centre of mass, and the geom the other way.
    mesh = geom.dataid[0]
    rotation = _rotation(geom.quat) @ _rotation(model.mesh_quat[mesh]).T
    visual = SubElement(link, "visual")
    _add_origin(visual, geom.pos - rotation @ model.mesh_pos[mesh], rotation)
    SubElement(SubElement(visual, "geometry"), "mesh", filename=str(meshes / f"{model.mesh(mesh).name}.stl"))


def _add_geom(link: Element, geom: "mujoco._structs._MjModelGeomViews") -> None:
    rotation = _rotation(geom.quat)

    def add(shape: str, along_m: float = 0.0, **sizes: str) -> None:
        visual = SubElement(link, "visual")
        _add_origin(visual, geom.pos + along_m * rotation[:, 2], rotation)
        SubElement(SubElement(visual, "geometry"), shape, sizes)

    radius_m, half_length_m, _ = geom.size
    if geom.type[0] == GEOM.mjGEOM_BOX:
        add("box", size=_text(2 * geom.size))
    else:
        add("cylinder", radius=str(radius_m), length=str(2 * half_length_m))
    if geom.type[0] == GEOM.mjGEOM_CAPSULE:
        add("sphere", half_length_m, radius=str(radius_m))
        add("sphere", -half_length_m, radius=str(radius_m))


def _add_origin(element: Element, position_m: NDArray[np.float64], rotation: NDArray[np.float64]) -> None:
    # The roll is found last, so that it makes up for a yaw that a pitch of 90 degrees leaves open.
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    pitch = np.arctan2(-rotation[2, 0], np.hypot(rotation[0, 0], rotation[1, 0]))
    sideways = np.cos(yaw) * rotation[1] - np.sin(yaw) * rotation[0]
    roll = np.arctan2(-sideways[2], sideways[1])
    SubElement(element, "origin", xyz=_text(position_m), rpy=_text(np.array([roll, pitch, yaw])))


def _rotation(quaternion: NDArray[np.float64]) -> NDArray[np.float64]:
    rotation = np.zeros(9)
    mujoco.mju_quat2Mat(rotation, quaternion)
    return rotation.reshape(3, 3)


def _text(numbers: NDArray[np.float64]) -> str:
    return " ".join(f"{number:.7g}" for number in numbers)
