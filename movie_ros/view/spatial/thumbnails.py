"""Tries every pose at once, on thumbnails.

A camera's place decides what it can see, and its turn only warps the picture. So the cell is drawn once from each
place, the frame is warped once by each turn, and a matrix product compares every drawing with every warp.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.view.geometry import Floats, Lens
from movie_ros.view.spatial.pinhole import Camera, Pose, pixel_grid, pose_of, read_at, rotation_of, separation

SIDE_PX = 20
DRAWN_SIZE = 2 * SIDE_PX, 2 * SIDE_PX  # and then averaged down, as the frame is
ROLLS_DEG = range(0, 360, 15)
SWING_STEP_PX = 2.0
DISTINCT_FROM_DEG = 14.0
DISTINCT_FROM_M = 0.2
# Of each place, or the places near home, which overlap the frame the most, would be all that is tried.
TURNS_PER_PLACE = 24
ALIKE_WITHIN = 0.25
# Each comparison also counts this many pixels as unlike, so that a small overlap does not win by luck.
UNLIKE_PIXELS_FIRST = 20.0
UNLIKE_PIXELS_SECOND = 200.0


class Thumbnails:
    """An *image* is (rows, columns, channels). *Drawings* are one such for each place, by `drawing_camera`."""

    def __init__(self, camera: Camera, half_angle_rad: float, most_swing_rad: float) -> None:
        """Each thumbnail of `camera`'s frames spans twice the half angle, and is aimed up to the swing off its axis."""
        self._camera = camera
        self.drawing_camera = Camera(np.eye(4), Lens.of_fov(DRAWN_SIZE, 2 * np.degrees(half_angle_rad)), DRAWN_SIZE)
        small = self.drawing_camera.resized((SIDE_PX, SIDE_PX))
        step_rad = SWING_STEP_PX / small.lens.focal_x_px
        steps = round(most_swing_rad / step_rad)
        swings_rad = step_rad * np.arange(-steps, steps + 1)
        aims = [rotation_of((down, right, 0)) for down, right in product(swings_rad, swings_rad)]
        aims = [aim for aim in aims if camera.inside(camera.pixels(aim[:, 2:]))[0]]
        self._turns = np.array([aim @ rotation_of((0, 0, np.radians(roll))) for aim in aims for roll in ROLLS_DEG])
        rays = small.rays(pixel_grid(small.size).reshape(2, -1))
        self._pixels = camera.pixels(np.einsum("tij,jp->itp", self._turns.astype(np.float32), rays).reshape(3, -1))
        self._inside = camera.inside(self._pixels).reshape(len(self._turns), -1).astype(np.float32)
        self._blur_px = 0.4 * camera.lens.focal_x_px / small.lens.focal_x_px

    def most_alike(
        self, image: Floats, drawings: Floats, weights: Floats, places: Sequence[Pose], count: int
    ) -> list[Camera]:
        """The likeliest distinct cameras. The channels are scaled so that a difference of 1 is large."""
        warps = self._warps(image)
        totals = _halved(weights * drawings)
        weights = _halved(weights)
        drawings = totals / (weights + 1e-6)
        known = weights.sum(0)

        # First by the weighted sum of (warp - drawing)², multiplied out.
        errors = (totals * drawings).sum(0) @ self._inside.T
        for warp, weight, total in zip(warps, weights, totals, strict=True):
            errors += weight @ (warp**2).T - 2 * total @ warp.T
        shortlist = _lowest((errors + UNLIKE_PIXELS_FIRST) / (known @ self._inside.T + UNLIKE_PIXELS_FIRST))

        # Then by a measure that things which the drawings lack cannot spoil.
        squares = np.zeros((*shortlist.shape, SIDE_PX**2), np.float32)
        for warp, weight, drawing in zip(warps, weights, drawings, strict=True):
            squares += weight[:, None] * (warp[shortlist] - drawing[:, None]) ** 2
        counted = known[:, None] * self._inside[shortlist]
        alike = counted / (1 + squares / (ALIKE_WITHIN**2 * known[:, None] + 1e-6))
        return self._cameras(alike.sum(-1) / (counted.sum(-1) + UNLIKE_PIXELS_SECOND), shortlist, places, count)

    def best_correlated(self, image: Floats, drawings: Floats, places: Sequence[Pose], count: int) -> list[Camera]:
        """For masks that are mostly empty, where any blank part of a picture is like any blank drawing."""
        warps = self._warps(image)
        drawings = _halved(drawings)
        products = np.tensordot(drawings, warps, ((0, 2), (0, 2)))
        squares = ((drawings**2).sum(0) @ self._inside.T + 1) * ((warps**2).sum((0, 2)) + 1)
        correlations = products / np.sqrt(squares)
        shortlist = _lowest(-correlations)
        return self._cameras(np.take_along_axis(correlations, shortlist, 1), shortlist, places, count)

    def _warps(self, image: Floats) -> Floats:
        """(channels, turns, pixels)."""
        channels = cv2.split(cv2.GaussianBlur(image, (0, 0), self._blur_px))
        return np.array([read_at(channel, self._pixels).reshape(self._inside.shape) for channel in channels])

    def _cameras(self, scores: Floats, turns: NDArray[np.intp], places: Sequence[Pose], count: int) -> list[Camera]:
        poses: list[Pose] = []
        for place, rank in np.transpose(np.unravel_index(np.argsort(-scores, axis=None), scores.shape)):
            pose = places[place] @ pose_of(self._turns[turns[place, rank]].T)
            gaps = (separation(pose, other) for other in poses)
            if all(angle_deg > DISTINCT_FROM_DEG or distance_m > DISTINCT_FROM_M for angle_deg, distance_m in gaps):
                poses.append(pose)
            if len(poses) == count:
                break
        return list(map(self._camera.at, poses))


def _lowest(costs: Floats) -> NDArray[np.intp]:
    kept = min(TURNS_PER_PLACE, costs.shape[1])
    return np.argpartition(costs, kept - 1, axis=1)[:, :kept]


def _halved(drawings: Floats) -> Floats:
    """(channels, places, pixels), at half the size."""
    quarters = drawings[:, ::2, ::2] + drawings[:, ::2, 1::2] + drawings[:, 1::2, ::2] + drawings[:, 1::2, 1::2]
    by_channel = np.moveaxis(quarters / 4, -1, 0)
    return np.ascontiguousarray(by_channel.reshape(*by_channel.shape[:2], -1), np.float32)
