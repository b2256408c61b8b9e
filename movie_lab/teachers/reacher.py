"""A written controller for DMControl's reacher: inverse kinematics, then a spring and a damper at each joint."""

import numpy as np

from movie_ros.core.environment import Vector

STIFFNESS = np.array([2.5, 2.0])  # per radian
DAMPING = np.array([1.5, 0.4])  # per radian a step


def _wrapped(angles_rad: np.typing.NDArray[np.float64]) -> np.typing.NDArray[np.float64]:
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


def reacher(state: Vector) -> Vector:
    """`state` is two scene states, in which both links are one unit long."""
    elbows, tips, to_targets = (state[::2] + 1j * state[1::2]).reshape(2, 3).T
    earlier_rad, now_rad = np.angle([elbows, (tips - elbows) / elbows]).T.astype(float)
    target = tips[1] + to_targets[1]
    bend_rad = np.copysign(2 * np.arccos(min(abs(target) / 2, 1)), now_rad[1])
    errors_rad = np.array([_wrapped(np.angle(target) - bend_rad / 2 - now_rad[0]), bend_rad - now_rad[1]])
    return np.asarray((STIFFNESS * errors_rad - DAMPING * _wrapped(now_rad - earlier_rad)).clip(-1, 1), np.float32)
