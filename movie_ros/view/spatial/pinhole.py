"""Poses, and a pinhole camera that has one.

A *pose* is the (4, 4) transform from a thing's own frame to the world's, in metres. A camera's own frame is the
optical one: x right, y down and z forward. Points are the columns of (3, count) arrays. *Nearness* is 1 / depth, which
changes evenly across the picture of a plane. A nearness of 0 means that nothing is known there.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Lens, Matrix, Size

Pose = NDArray[np.float64]
Mask = NDArray[np.bool_]
FURTHEST_CAMERA_M = 20.0
NEAREST_M = 0.05  # no camera measures or focuses nearer


def pose_of(rotation: Any = None, position_m: Any = (0, 0, 0)) -> Pose:
    pose = np.eye(4)
    if rotation is not None:
        pose[:3, :3] = rotation
    pose[:3, 3] = position_m
    return pose


def require_pose(rows: Any, name: str) -> Pose:
    """Raises `ValueError` unless it is a rotation and a place in metres. Rounding is mended."""
    pose = np.array(rows, np.float64)
    if pose.shape != (4, 4) or not np.isfinite(pose).all() or not np.allclose(pose[3], (0, 0, 0, 1)):
        raise ValueError(f"{name} must be a 4x4 matrix whose last row is 0 0 0 1")
    rotation = pose[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        raise ValueError(f"the upper left 3x3 of {name} is not a rotation")
    if (distance_m := np.linalg.norm(pose[:3, 3])) > FURTHEST_CAMERA_M:
        raise ValueError(f"{name} is {distance_m:.0f} m from the arm's base. Give it in metres")
    return pose_of(rotation_of(cv2.Rodrigues(rotation)[0]), pose[:3, 3])


def rotation_of(axis_angle_rad: Any) -> Matrix:
    return np.asarray(cv2.Rodrigues(np.asarray(axis_angle_rad, np.float64))[0], np.float64)


def inverted(pose: Pose) -> Pose:
    return pose_of(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def transformed(pose: Pose, points_m: Floats) -> Floats:
    pose32 = pose.astype(np.float32)
    return np.asarray(pose32[:3, :3] @ points_m + pose32[:3, 3:])


def separation(first: Pose, second: Pose) -> tuple[float, float]:
    """The angle in degrees and the distance in metres between two poses."""
    cosine = (np.vdot(first[:3, :3], second[:3, :3]) - 1) / 2
    return math.degrees(math.acos(np.clip(cosine, -1, 1))), float(np.linalg.norm(first[:3, 3] - second[:3, 3]))


def looking_at(position_m: Floats, target_m: Floats, up: Floats) -> Pose:
    """Of an upright camera."""
    forward = unit(target_m - position_m)
    right = unit(np.cross(forward, up))
    return pose_of(np.stack([right, np.cross(forward, right), forward], 1), position_m)


def unit(vectors: Floats) -> Floats:
    """One vector, or each column."""
    return np.asarray(vectors / (np.sqrt((vectors * vectors).sum(0)) + 1e-12))


def dots(first: Floats, second: Floats) -> Floats:
    """Column by column."""
    return np.asarray(np.einsum("ij,ij->j", first, second))


def crosses(first: Floats, second: Floats) -> Floats:
    """Column by column, in a fraction of `np.cross`'s time."""
    x, y, z = first
    u, v, w = second
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


@lru_cache(8)
def pixel_grid(size: Size) -> Floats:
    """(2, height, width): each pixel's column and row."""
    return np.asarray(np.indices(size[::-1], np.float32)[::-1].copy())


@dataclass(frozen=True, eq=False)
class Camera:
    pose: Pose
    lens: Lens
    size: Size

    @cached_property
    def from_world(self) -> Pose:
        return inverted(self.pose)

    @property
    def position_m(self) -> Floats:
        return self.pose[:3, 3]

    def at(self, pose: Pose) -> "Camera":
        return replace(self, pose=pose)

    def towards(self, other: "Camera", share: float) -> "Camera":
        """That share of the way to the other's pose, with the other's lens."""
        step = self.from_world @ other.pose
        return other.at(self.pose @ pose_of(rotation_of(share * cv2.Rodrigues(step[:3, :3])[0]), share * step[:3, 3]))

    def resized(self, size: Size) -> "Camera":
        return Camera(self.pose, self.lens.resized(self.size, size), size)

    def zoomed(self, factor: float) -> "Camera":
        lens = self.lens
        zoomed = replace(lens, focal_x_px=factor * lens.focal_x_px, focal_y_px=factor * lens.focal_y_px)
        return replace(self, lens=zoomed)

    def pixels(self, own_m: Floats) -> Floats:
        """(2, count), of points in the camera's own frame. Those behind it land outside the picture."""
        lens = self.lens
        pixels = (own_m[:2] / np.maximum(own_m[2], NEAREST_M)).astype(np.float32, copy=False)
        pixels *= np.array([[lens.focal_x_px], [lens.focal_y_px]], np.float32)
        pixels += np.array([[lens.centre_x_px], [lens.centre_y_px]], np.float32)
        pixels[0, own_m[2] <= NEAREST_M] = -1e4
        return np.asarray(pixels)

    def project(self, points_m: Floats) -> tuple[Floats, Floats]:
        """The pixels of points of the world, and their depths in metres."""
        own_m = transformed(self.from_world, points_m)
        return self.pixels(own_m), own_m[2]

    def inside(self, pixels: Floats, margin_px: float = 0.0) -> Mask:
        columns, rows = pixels
        width, height = self.size
        least = margin_px - 0.5
        return np.asarray(
            (columns > least) & (rows > least) & (columns < width - 1 - least) & (rows < height - 1 - least)
        )

    def rays(self, pixels: Floats) -> Floats:
        """(3, …) in the camera's own frame, at a depth of 1."""
        lens = self.lens
        right = (pixels[0] - lens.centre_x_px) / lens.focal_x_px
        down = (pixels[1] - lens.centre_y_px) / lens.focal_y_px
        return np.array([right, down, np.ones_like(right)], np.float32)

    def lift(self, pixels: Floats, nearness: Floats) -> Floats:
        """The points of the world that these pixels show."""
        return transformed(self.pose, self.rays(pixels) / nearness)

    def plane_nearness(self, height_m: float) -> Floats:
        """(height, width), of the level plane at this height. It is negative above the horizon."""
        slopes = self.pose[2, :3] @ np.linalg.inv(self.lens.matrix) / (height_m - self.pose[2, 3])
        across, down, offset = slopes.tolist()
        columns, rows = pixel_grid(self.size)
        return np.asarray(across * columns + down * rows + offset)

    def carried(self, nearness: Floats, other: "Camera") -> Floats:
        """(height, width, 3): the column, the row and the nearness in the other camera of each pixel of this one."""
        return np.asarray(cv2.perspectiveTransform(self._with_pixels(nearness), self._transfer(other)))

    def sources(self, nearness: Floats, other: "Camera") -> Floats:
        """As `carried`, without the nearness: a map for `cv2.remap`."""
        return np.asarray(cv2.perspectiveTransform(self._with_pixels(nearness), self._transfer(other)[[0, 1, 3]]))

    def _with_pixels(self, nearness: Floats) -> Floats:
        return np.asarray(cv2.merge([*pixel_grid(self.size), nearness]))

    def _transfer(self, other: "Camera") -> Floats:
        """Column, row and nearness are projective coordinates, so one (4, 4) matrix takes them to another camera's."""
        swap = np.eye(4)[[0, 1, 3, 2]]
        motion = pose_of(other.lens.matrix) @ other.from_world @ self.pose @ pose_of(np.linalg.inv(self.lens.matrix))
        return np.asarray(swap @ motion @ swap)


def read_at(image: NDArray[Any], pixels: Floats, interpolation: int = cv2.INTER_NEAREST) -> NDArray[Any]:
    """(count,) or (count, channels) values at (2, count) pixels. Outside the image, 0."""
    count = pixels.shape[1]
    rows = count // 4096 + 1  # `remap` takes no side over 32,767
    padded = np.zeros((2, rows * (count // rows + 1)), np.float32)
    padded[:, :count] = pixels
    values = cv2.remap(image, padded[0].reshape(rows, -1), padded[1].reshape(rows, -1), interpolation)
    return np.asarray(values.reshape(-1, *image.shape[2:])[:count])
