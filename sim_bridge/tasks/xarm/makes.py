"""Other makers' arms, in the xArm7's place on the bench and with its gripper.

Names, joint origins, ranges and speeds are those of ur_description and franka_description, and topics those of
their drivers. Shapes and masses are our own.
"""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

Triple = tuple[float, float, float]
QUARTER = math.pi / 2
HALF = math.pi
TURN = 2 * math.pi
HERE = 0.0, 0.0, 0.0
POSE_FRAME = "base"  # in which both drivers tell the tool's pose
LINK_RADIUS_M = 0.042
TRIM_RADIUS_M = 0.05


@dataclass(frozen=True)
class Link:
    name: str
    joint: str
    origin_m: Triple
    rpy_rad: Triple
    range_rad: tuple[float, float]
    speed_rad_s: float
    rest_rad: float  # with the gripper pointing down over the bench


@dataclass(frozen=True)
class Make:
    base: str
    links: tuple[Link, ...]
    flange: str
    flange_m: float  # along the last joint's axis
    trajectory_topic: str
    joints_topic: str
    pose_topic: str
    flange_yaw_rad: float = 0.0
    base_yaw_rad: float = 0.0  # of the first joint's parent, on the base


def _ur(name: str, joint: str, origin_m: Triple, rpy_rad: Triple, rest_rad: float, reach_rad: float = TURN) -> Link:
    return Link(f"{name}_link", f"{joint}_joint", origin_m, rpy_rad, (-reach_rad, reach_rad), HALF, rest_rad)


def _fr3(number: int, origin_m: Triple, roll_rad: float, *limits: float, rest_rad: float = 0.0) -> Link:
    low_rad, high_rad, speed_rad_s = limits
    rpy_rad = roll_rad, 0.0, 0.0
    return Link(
        f"fr3_link{number}", f"fr3_joint{number}", origin_m, rpy_rad, (low_rad, high_rad), speed_rad_s, rest_rad
    )


UR5E = Make(
    base="base_link",
    links=(
        _ur("shoulder", "shoulder_pan", (0, 0, 0.1625), HERE, -0.4),
        _ur("upper_arm", "shoulder_lift", HERE, (QUARTER, 0, 0), -1.7),
        _ur("forearm", "elbow", (-0.425, 0, 0), HERE, 2.2, reach_rad=HALF),
        _ur("wrist_1", "wrist_1", (-0.3922, 0, 0.1333), HERE, -2.07),
        _ur("wrist_2", "wrist_2", (0, -0.0997, 0), (QUARTER, 0, 0), -QUARTER),
        _ur("wrist_3", "wrist_3", (0, 0.0996, 0), (QUARTER, HALF, HALF), -1.97),
    ),
    flange="tool0",
    flange_m=0.0,
    trajectory_topic="/joint_trajectory_controller/joint_trajectory",
    joints_topic="/joint_states",
    pose_topic="/tcp_pose_broadcaster/pose",
    base_yaw_rad=HALF,
)
FR3 = Make(
    base="fr3_link0",
    links=(
        _fr3(1, (0, 0, 0.333), 0, -2.7437, 2.7437, 2.62),
        _fr3(2, HERE, -QUARTER, -1.7837, 1.7837, 2.62, rest_rad=0.1),
        _fr3(3, (0, -0.316, 0), QUARTER, -2.9007, 2.9007, 2.62),
        _fr3(4, (0.0825, 0, 0), QUARTER, -3.0421, -0.1518, 2.62, rest_rad=-2.6),
        _fr3(5, (-0.0825, 0.384, 0), -QUARTER, -2.8065, 2.8065, 5.26),
        _fr3(6, HERE, QUARTER, 0.5445, 4.5169, 4.18, rest_rad=2.7),
        _fr3(7, (0.088, 0, 0), QUARTER, -3.0159, 3.0159, 5.26, rest_rad=0.785),
    ),
    flange="fr3_hand",
    flange_m=0.107,
    trajectory_topic="/fr3_arm_controller/joint_trajectory",
    joints_topic="/franka/joint_states",
    pose_topic="/franka_robot_state_broadcaster/current_pose",
    flange_yaw_rad=-QUARTER / 2,
)
MAKES = {"ur5e": UR5E, "fr3": FR3}


def refit(scene: Element, make: Make) -> None:
    """Puts `make` in the place of the xArm7 of scene.xml."""
    (compiler,) = scene.iterfind("compiler")
    (base,) = scene.iterfind("worldbody/body[@name='link_base']")
    (gripper,) = base.iterfind(".//body[@name='link7']")
    (actuators,) = scene.iterfind("actuator")
    compiler.set("eulerseq", "XYZ")  # about fixed axes, as a URDF's rpy is
    base.set("name", make.base)
    base[:] = base.findall("geom")
    _body(base, POSE_FRAME, HERE, (0, 0, make.base_yaw_rad))
    parent = _body(base, f"{make.base}_inertia", HERE, (0, 0, make.base_yaw_rad))
    for link in make.links:
        _reach_to(parent, link.origin_m)
        parent = _body(parent, link.name, link.origin_m, link.rpy_rad)
        SubElement(parent, "joint", name=link.joint, range=_text(link.range_rad))
        SubElement(parent, "geom", {"class": "trim", "size": f"{TRIM_RADIUS_M} .03", "density": "900"})
    _reach_to(parent, (0, 0, make.flange_m))
    flange = _body(parent, make.flange, (0, 0, make.flange_m), (0, 0, make.flange_yaw_rad))
    flange.extend(part for part in gripper if part.tag != "joint")
    drives = ({"class": "arm", "joint": link.joint, "forcerange": "-87 87"} for link in make.links)
    actuators[:-1] = [Element("position", drive) for drive in drives]


def _body(parent: Element, name: str, origin_m: Triple, rpy_rad: Triple) -> Element:
    return SubElement(parent, "body", name=name, pos=_text(origin_m), euler=_text(rpy_rad), gravcomp="1")


def _reach_to(body: Element, end_m: Triple) -> None:
    if any(end_m):
        shape = {"fromto": _text((*HERE, *end_m)), "size": str(LINK_RADIUS_M)}
        SubElement(body, "geom", shape, contype="0", conaffinity="0")


def _text(numbers: tuple[float, ...]) -> str:
    return " ".join(map(str, numbers))
