"""Guesses the pose with depth: the work surface's plane gives three of its six numbers, and a plan of it the rest."""

from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Matrix, Picture
from movie_ros.view.spatial.landmarks import Landmarks
from movie_ros.view.spatial.pinhole import Camera, Pose, inverted, pixel_grid, pose_of, rotation_of, unit
from movie_ros.view.spatial.reprojection import cleaned
from movie_ros.view.spatial.sight import Sight
from movie_ros.view.spatial.workcell import Workcell

PLANES = 3  # of the frame are tried as the surface: a floor or a door may be larger
PLANE_POINTS = 1500
PLANE_DRAWS = 150
ON_PLANE_WITHIN = 0.015  # of the nearness
SMALLEST_PLANE_SHARE = 0.05
PLAN_PX = 96  # its side, a size at which Fourier transforms are quick
PLAN_SPAN = 2.0  # times the distance from the training camera to the surface's middle
DETAIL_PX = 9  # the plans are compared by what changes within this
TEXTURE_LEVELS = 20.0  # a contrast of this much counts about as the surface's edge does
TURNS_DEG = range(0, 360, 6)
GUESSES_PER_PLANE = 10


@dataclass(frozen=True)
class Plane:
    slopes: Floats  # its nearness is this times (x / z, y / z, 1), in the camera's frame
    middle_m: Floats

    @property
    def pose(self) -> Pose:
        """In the camera's frame: at its middle, with z towards the camera."""
        up = -unit(self.slopes)
        right = unit(np.cross(np.eye(3)[np.abs(up).argmin()], up))
        return pose_of(np.stack([right, np.cross(up, right), up], 1), self.middle_m)


def planes(camera: Camera, nearness: Floats, count: int) -> list[Plane]:
    """The largest in the picture, by RANSAC."""
    rng = np.random.default_rng(0)
    pixels = pixel_grid(camera.size)[:, nearness > 0]
    chosen = rng.permutation(pixels.shape[1])[:PLANE_POINTS]
    rays = camera.rays(pixels[:, chosen]).T.astype(np.float64)
    values = nearness[nearness > 0][chosen]
    found: list[Plane] = []
    while len(found) < count and len(values) > SMALLEST_PLANE_SHARE * PLANE_POINTS:
        draws = rng.integers(len(values), size=(PLANE_DRAWS, 3))
        slopes = np.linalg.solve(rays[draws] + 1e-9 * np.eye(3), values[draws, None])[..., 0]
        agreeing = np.abs(slopes @ rays.T - values) < ON_PLANE_WITHIN * values
        on_plane = agreeing[agreeing.sum(1).argmax()]
        if on_plane.sum() < SMALLEST_PLANE_SHARE * PLANE_POINTS:
            break
        fitted = np.linalg.lstsq(rays[on_plane], values[on_plane], rcond=None)[0]
        middle = rays[on_plane].mean(0)
        found.append(Plane(fitted, middle / (fitted @ middle)))
        rays = rays[~on_plane]
        values = values[~on_plane]
    return found


class ByPlan:
    def __init__(self, cell: Workcell, landmarks: Landmarks) -> None:
        self._home = cell.home
        steady = np.where(cell.steady, cell.nearness, 0)
        # Where the work lies decides which plane is the surface.
        self._surface = next(iter(planes(cell.home, steady * cell.work_area, 1) or planes(cell.home, steady, 1)), None)
        if self._surface:
            self._cell_m = PLAN_SPAN * float(np.linalg.norm(self._surface.middle_m)) / PLAN_PX
            plan = self._plan(landmarks.picture, cell.nearness, self._surface)
            centre = ((PLAN_PX - 1) / 2,) * 2
            turned = [
                cv2.warpAffine(plan, cv2.getRotationMatrix2D(centre, -turn, 1), plan.shape[:2]) for turn in TURNS_DEG
            ]
            self._spectra = np.fft.rfft2(np.moveaxis(np.array(turned), -1, 1)).conj()

    def guesses(self, sight: Sight) -> list[Camera]:
        if sight.nearness is None or self._surface is None:
            return []
        nearness = cleaned(sight.nearness)
        cameras = []
        for plane in planes(self._home, nearness, PLANES):
            spectrum = np.fft.rfft2(np.moveaxis(self._plan(sight.picture, nearness, plane), -1, 0))
            scores = np.fft.fftshift(np.fft.irfft2((self._spectra * spectrum).sum(1)), (1, 2))
            for turn_deg, right_px, down_px in _peaks(scores):
                slide_m = self._cell_m * np.array([right_px, down_px, 0])
                onto_seen = pose_of(rotation_of((0, 0, np.radians(turn_deg))), slide_m)
                cameras.append(self._home.at(self._home.pose @ self._surface.pose @ inverted(plane.pose @ onto_seen)))
        return cameras

    def _plan(self, picture: Picture, nearness: Floats, plane: Plane) -> Floats:
        """(rows, columns, 2), from above: where the surface ends, and its texture."""
        excess = nearness / np.maximum(
            np.tensordot(plane.slopes, self._home.rays(pixel_grid(self._home.size)), 1), 1e-6
        )
        on_plane = np.abs(excess - 1) < 2 * ON_PLANE_WITHIN
        known = excess < 1 + 2 * ON_PLANE_WITHIN  # what is nearer hides the plane
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) / TEXTURE_LEVELS
        layers = cv2.blur(np.dstack([known, on_plane, grey * on_plane]).astype(np.float32), (3, 3))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        from_above = cv2.warpPerspective(layers, self._to_picture(plane), (PLAN_PX, PLAN_PX), flags=flags)
        seen, surface, texture = np.moveaxis(np.asarray(from_above, np.float32), -1, 0)
        return np.dstack([2 * _detail(surface, seen), _detail(texture, surface).clip(-1, 1)])

    def _to_picture(self, plane: Plane) -> Matrix:
        edge_m = -self._cell_m * (PLAN_PX - 1) / 2
        from_plan = np.array([[self._cell_m, 0, edge_m], [0, self._cell_m, edge_m], [0, 0, 0], [0, 0, 1]])
        return np.asarray(self._home.lens.matrix @ plane.pose[:3] @ from_plan)


def _detail(weighted: Floats, weights: Floats) -> Floats:
    """A layer less its local mean, where it has weight."""
    window = DETAIL_PX, DETAIL_PX
    return np.asarray(weighted - weights * cv2.blur(weighted, window) / (cv2.blur(weights, window) + 1e-3))


def _peaks(scores: Floats) -> list[tuple[int, int, int]]:
    """The turn and the slide of the best that are not beside a better one."""
    peaks = []
    for _ in range(GUESSES_PER_PLANE):
        turn, row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
        peaks.append((TURNS_DEG[turn], column - PLAN_PX // 2, row - PLAN_PX // 2))
        near_turns = np.arange(turn - 2, turn + 3) % len(scores)
        scores[near_turns, max(row - 6, 0) : row + 7, max(column - 6, 0) : column + 7] = -np.inf
    return peaks
