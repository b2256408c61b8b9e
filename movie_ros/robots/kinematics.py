"""Where an xArm7's tool is, from UFACTORY's published joint origins."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import numpy as np

from movie_ros.robots.limiter import Coordinates

JOINT_NAMES = tuple(f"joint{number}" for number in range(1, 8))
# Each joint's origin in its parent's frame, and the sine of its roll, which is a right angle or none.
_ORIGINS = (
    ((0.0, 0.0, 0.267), 0),
    ((0.0, 0.0, 0.0), -1),
    ((0.0, -0.293, 0.0), 1),
    ((0.0525, 0.0, 0.0), 1),
    ((0.0775, -0.3425, 0.0), 1),
    ((0.0, 0.0, 0.0), 1),
    ((0.076, 0.097, 0.0), -1),
)
_TURN_RAD = -6.283, 6.283
_RANGES_RAD = (_TURN_RAD, (-2.18, 2.18), _TURN_RAD, (-0.192, 3.927), _TURN_RAD, (-1.75, 3.142), _TURN_RAD)
_RANGE_MARGIN_RAD = 0.05  # a joint at its stop may read a little past it
_CALIBRATION_M = 0.01  # by which one xArm7's origins may differ from the published ones
MAX_JOINT_SPEED_RAD_S = 3.15  # UFACTORY's 180° a second


def out_of_range(angles_rad: Mapping[str, float]) -> str | None:
    """A joint that is where an xArm7's cannot be. A Panda's fourth nearly always is."""
    for name, (low, high) in zip(JOINT_NAMES, _RANGES_RAD, strict=True):
        if not low - _RANGE_MARGIN_RAD < angles_rad.get(name, 0.0) < high + _RANGE_MARGIN_RAD:
            return name
    return None


def unlike_joint(urdf: str, prefix: str) -> str | None:
    """A joint that this robot description lacks, or has elsewhere than an xArm7 does."""
    origins = {joint.get("name"): joint.find("origin") for joint in ElementTree.fromstring(urdf).findall("joint")}
    for name, (origin_m, _) in zip(JOINT_NAMES, _ORIGINS, strict=True):
        if prefix + name not in origins:
            return prefix + name
        origin = origins[prefix + name]
        found_m = np.array(("0 0 0" if origin is None else origin.get("xyz", "0 0 0")).split(), float)
        if not np.allclose(found_m, origin_m, atol=_CALIBRATION_M):
            return prefix + name
    return None


def tool_place_m(angles_rad: Sequence[float], tool_m: Sequence[float]) -> Coordinates:
    """`tool_m` is in the flange's frame, and the result in the base's."""
    x, y, z = tool_m
    for angle_rad, (origin_m, roll) in reversed(list(zip(angles_rad, _ORIGINS, strict=True))):
        cos = np.cos(angle_rad)
        sin = np.sin(angle_rad)
        x, y = cos * x - sin * y, sin * x + cos * y
        if roll:
            y, z = -roll * z, roll * y
        x = x + origin_m[0]
        y = y + origin_m[1]
        z = z + origin_m[2]
    return np.array([x, y, z])


def arm_channels(angles_rad: Sequence[float], tool_m: Sequence[float]) -> dict[str, float]:
    place_m = tool_place_m(angles_rad, tool_m).tolist()
    return dict(zip((*JOINT_NAMES, "tcp_x", "tcp_y", "tcp_z"), (*angles_rad, *place_m), strict=True))
