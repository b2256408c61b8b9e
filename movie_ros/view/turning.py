"""The motions of a camera that turned or zoomed without travelling: the only ones that a homography undoes exactly.

Such a motion is diag(zf, zf, 1) R diag(1/f, 1/f, 1), for a rotation R, a zoom z and a focal length f in view
coordinates. That leaves four of a homography's eight freedoms, or five if f is unknown.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Matrix

USUAL_FOCAL = 1.6  # a lens of 64 degrees along the longer side
SHORTEST_FOCAL = 0.6  # 118 degrees: wider lenses are not pinholes
# A pan of about 2 degrees says as much of the focal length as the usual one is trusted.
USUAL_FOCAL_WEIGHT = 0.05**2


@dataclass(frozen=True)
class Turn:
    """How the camera has turned from home, as seen from behind it: right, up and anticlockwise are positive."""

    pan_deg: float
    tilt_deg: float
    roll_deg: float
    zoom: float  # above 1, things look larger

    def motion(self, focal: float) -> Matrix:
        """Its homography in view coordinates, for a lens whose focal length in those is `focal`."""
        pan, tilt, roll = np.radians([self.pan_deg, self.tilt_deg, self.roll_deg])
        rotation = _about(0, 0, roll) @ _about(-tilt, 0, 0) @ _about(0, -pan, 0)
        return np.diag([self.zoom * focal, self.zoom * focal, 1]) @ rotation @ np.diag([1 / focal, 1 / focal, 1])

    @classmethod
    def of(cls, motion: Matrix, focal: float) -> "Turn":
        """The turn that puts the reference's centre where `motion` does, as rolled and as large."""
        rays = motion / motion[2, 2] @ np.diag([focal, focal, 1])
        zoom = float(np.linalg.norm(rays[:2]) / np.linalg.norm(rays[2]) / math.sqrt(2) / focal)
        rotation = np.diag([1 / (zoom * focal), 1 / (zoom * focal), 1]) @ rays
        right, down, forward = rotation[:, 2]
        # The roll is what is left once the shortest swing has brought the two axes together.
        roll = math.atan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1])
        for _ in range(4):  # pan and tilt together add a little roll of their own
            across = math.cos(roll) * right + math.sin(roll) * down
            along = -math.sin(roll) * right + math.cos(roll) * down
            pan = math.atan2(-across, math.hypot(along, forward))
            tilt = math.atan2(along, forward)
            rest = rotation @ (_about(-tilt, 0, 0) @ _about(0, -pan, 0)).T
            roll = math.atan2(rest[1, 0] - rest[0, 1], rest[0, 0] + rest[1, 1])
        return cls(math.degrees(pan), math.degrees(tilt), math.degrees(roll), zoom)

    @classmethod
    def of_rotation(cls, rotation: Matrix, zoom: float) -> "Turn":
        """`rotation` takes a direction in the training camera's frame to the present one's."""
        tilt = -math.asin(np.clip(rotation[2, 1], -1, 1))
        pan = math.atan2(rotation[2, 0], rotation[2, 2])
        roll = math.atan2(-rotation[0, 1], rotation[1, 1])
        return cls(math.degrees(pan), math.degrees(tilt), math.degrees(roll), zoom)


def _about(x_rad: float, y_rad: float, z_rad: float) -> Matrix:
    return np.asarray(cv2.Rodrigues(np.array([x_rad, y_rad, z_rad], np.float64))[0], np.float64)


def likeliest_focal(motion: Matrix) -> float:
    """The focal length with which `motion` is nearest to a turn. The usual one, if the camera has hardly panned."""
    motion = motion / motion[2, 2]
    perspective = motion[:2, :2] @ motion[2, :2]
    slide = motion[:2, 2]
    curvature = (USUAL_FOCAL_WEIGHT / USUAL_FOCAL**2 - perspective @ slide) / (USUAL_FOCAL_WEIGHT + slide @ slide)
    return 1 / math.sqrt(min(max(curvature, 1e-4), SHORTEST_FOCAL**-2))


def departures(motions: Floats, focal: float) -> Floats:
    """For (..., 3, 3) motions, (..., 4) numbers that are 0 for a turn: a stretch, a shear and two perspectives."""
    rays = motions * np.array([1, 1, 1 / focal]) / motions[..., 2:, 2:]
    products = rays @ rays.swapaxes(-1, -2)  # diagonal, with its first two entries equal, if R is a rotation
    area = (products[..., 0, 0] + products[..., 1, 1]) / 2
    stretch = (products[..., 0, 0] - products[..., 1, 1]) / 2 / area
    shear = products[..., 0, 1] / area
    length = np.sqrt(area)
    return np.stack([stretch, shear, products[..., 0, 2] / length, products[..., 1, 2] / length], -1)
