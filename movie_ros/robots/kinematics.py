"""Where an xArm7's tool is, from UFACTORY's published joint origins."""

from collections.abc import Sequence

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


def tool_place_m(angles_rad: Sequence[float], tool_m: Sequence[float]) -> Coordinates:
    """`tool_m` is in the flange's frame, and the result in the base's."""
    x, y, z = tool_m
    for angle_rad, (origin_m, roll) in reversed(list(zip(angles_rad, _ORIGINS, strict=True))):
        cos, sin = np.cos(angle_rad), np.sin(angle_rad)
        x, y = cos * x - sin * y, sin * x + cos * y
        if roll:
            y, z = -roll * z, roll * y
        x, y, z = x + origin_m[0], y + origin_m[1], z + origin_m[2]
    return np.array([x, y, z])


def arm_channels(angles_rad: Sequence[float], tool_m: Sequence[float]) -> dict[str, float]:
    place_m = tool_place_m(angles_rad, tool_m).tolist()
    return dict(zip((*JOINT_NAMES, "tcp_x", "tcp_y", "tcp_z"), (*angles_rad, *place_m), strict=True))
