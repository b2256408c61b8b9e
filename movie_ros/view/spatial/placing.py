"""Without depth, gives each thing the place and the height at which it looks from home as such things did at work."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.habits import Habits, chromaticity_of, parts_of, things_in
from movie_ros.view.spatial.landmarks import spread
from movie_ros.view.spatial.masks import CHANGED_FROM_LEVELS, grown
from movie_ros.view.spatial.pinhole import NEAREST_M, Camera, Mask, pixel_grid, read_at
from movie_ros.view.spatial.reprojection import Solid
from movie_ros.view.spatial.splatting import drawn
from movie_ros.view.spatial.workcell import Workcell

# The ways that are tried: each gap under a thing, with each height of it.
LIFTS_M = np.arange(0, 0.32, 0.015, dtype=np.float32)
HEIGHTS_M = np.array([0, 0.015, 0.03, 0.05, 0.075, 0.1, 0.13, 0.16, 0.2, 0.25, 0.32, 0.45], np.float32)
WAY_LIFTS_M, WAY_HEIGHTS_M = (grid.reshape(-1, 1) for grid in np.meshgrid(LIFTS_M, HEIGHTS_M))
JUDGED_PX = 100
EVERY_PIXEL = slice(None)
MOST_STRANGENESS = 60.0  # a stranger thing is more likely a part of the room, and is left where it is
HELD_GAIN = 6.0  # in log likelihood, for a thing that touches the arm and is as far away
HELD_WITHIN_M = 0.03
TOUCHING_PX = 4
LEAST_DIP = 0.02  # of a ray, in metres down for each metre along
COLUMN_PX = 2
JUTS_BELOW_SHARE = 0.6  # of the usual column's height
THICKNESS_M = 0.03  # at most
LAYERS = 3
POINTS_APART_M = 0.005
KEPT_WITHIN_PX = 9  # of the arm
STAYS_FROM_SHARE = 0.8  # of the points that nothing hides
STRAY_POINTS = 3
REMEMBERED_FRAMES = 100


@dataclass(frozen=True)
class _Placed:
    surface_m: Floats  # (3, pixels)
    rgb: Picture  # (pixels, 3)
    inside_m: Floats
    frames_left: int = REMEMBERED_FRAMES

    def stays(self, picture: Picture, behind_arm: Mask, camera: Camera) -> bool:
        """Whether the arm is about to hide some of it, and all that shows is where it was."""
        pixels, _ = camera.project(self.surface_m)
        if not (self.frames_left and read_at(grown(behind_arm, KEPT_WITHIN_PX).view(np.uint8), pixels).any()):
            return False
        same = np.abs(read_at(picture, pixels).astype(np.int16) - self.rgb).max(1) < CHANGED_FROM_LEVELS
        shown = read_at(behind_arm.view(np.uint8), pixels) == 0
        return bool(same[shown].sum() >= STAYS_FROM_SHARE * shown.sum() - STRAY_POINTS)


class _Rays:
    """Through a thing's pixels. It is taken to rise straight from its lower outline, and to be flat on top."""

    def __init__(self, camera: Camera, shown: Mask, surface_height_m: float) -> None:
        self._start_m = camera.position_m.astype(np.float32)
        self._above_m = self._start_m[2] - surface_height_m
        self._rays = rays = camera.pose[:3, :3].astype(np.float32) @ camera.rays(pixel_grid(camera.size)[:, shown])
        self._along = np.maximum(np.hypot(rays[0], rays[1]), 1e-6)
        self._dips = np.maximum(-rays[2] / self._along, LEAST_DIP)
        ahead = rays[:2].mean(1)
        bearings_rad = np.arctan2(ahead[0] * rays[1] - ahead[1] * rays[0], ahead @ rays[:2])
        places = (bearings_rad - bearings_rad.min()) * camera.lens.focal_x_px / COLUMN_PX
        self._foot_dips = _foot_dips(places, self._dips)

    def depths_m(self, lifts_m: Floats, heights_m: Floats, which: slice) -> Floats:
        """(ways, pixels), for (ways, 1) gaps under the thing and heights of it."""
        side_m = (self._above_m - lifts_m) / self._foot_dips[which]
        top_m = (self._above_m - lifts_m - heights_m) / self._dips[which]
        return np.asarray(np.maximum(np.maximum(side_m, top_m) / self._along[which], NEAREST_M))

    def points_m(self, depths_m: Floats, which: slice) -> Floats:
        """(3, ways * pixels)."""
        return np.asarray(self._start_m[:, None, None] + depths_m * self._rays[:, None, which]).reshape(3, -1)


def _foot_dips(places: Floats, dips: Floats) -> Floats:
    """For each ray, the dip of the lowest one in its upright column."""
    columns, column_of = np.unique(places.astype(int), return_inverse=True)
    feet = np.zeros(len(columns), np.float32)
    tops = np.full(len(columns), np.inf, np.float32)
    np.maximum.at(feet, column_of, dips)
    np.minimum.at(tops, column_of, dips)
    # A column that is much shorter than the others is of something that juts out, and has no foot of its own.
    heights = 1 - tops / feet
    upright = heights >= JUTS_BELOW_SHARE * np.quantile(heights, 0.75)
    smooth = cv2.blur(feet[None, upright], (3, 1), borderType=cv2.BORDER_REPLICATE)[0]
    return np.asarray(np.interp(places, columns[upright] + 0.5, smooth), np.float32)


class Placing:
    def __init__(self, cell: Workcell, habits: Habits) -> None:
        self._cell = cell
        self._habits = habits
        self._clear: list[_Placed] = []  # as each last stood clear of the arm

    def forget(self) -> None:
        self._clear = []

    def solid(self, picture: Picture, camera: Camera, arm_seen: Floats) -> Solid:
        """`arm_seen` is the nearness of the arm."""
        behind_arm = grown(arm_seen > 0, 1)
        kept = [one for one in self._clear if one.stays(picture, behind_arm, camera)]
        unexplained = things_in(picture, self._habits.palette)
        for one in kept:
            unexplained &= ~grown(drawn(camera, one.surface_m, POINTS_APART_M) > 0, 1)
        self._clear = [replace(one, frames_left=one.frames_left - 1) for one in kept]
        touched: list[_Placed] = []
        for shown in parts_of(unexplained, ~behind_arm):
            touching = arm_seen[grown(shown, TOUCHING_PX)]
            arm_depth_m = 1 / float(np.median(touching[touching > 0])) if touching.any() else None
            if thing := self._placed(shown, picture, camera, arm_depth_m):
                (touched if arm_depth_m else self._clear).append(thing)
        things = [*self._clear, *touched]
        surfaces_m = np.hstack([np.zeros((3, 0), np.float32), *(one.surface_m for one in things)])
        return Solid(
            drawn(camera, surfaces_m, POINTS_APART_M),
            np.hstack([surfaces_m, *(one.inside_m for one in things)]),
            np.vstack([np.zeros((0, 3), np.uint8), *(one.rgb for one in things)]),
        )

    def _placed(self, shown: Mask, picture: Picture, camera: Camera, arm_depth_m: float | None) -> _Placed | None:
        rgb = picture[shown]
        rays = _Rays(camera, shown, self._cell.surface_height_m)
        few = spread(len(rgb), JUDGED_PX)
        depths_m = rays.depths_m(WAY_LIFTS_M, WAY_HEIGHTS_M, few)
        from_home = self._cell.home.project(rays.points_m(depths_m, few))[0].reshape(2, len(depths_m), -1)
        costs = self._habits.strangeness(chromaticity_of(rgb), from_home, WAY_LIFTS_M[:, 0] > 0)
        if arm_depth_m:
            # The arm hides some of it, so its shape tells less, and the arm may be holding it.
            held = np.exp(-np.square((depths_m.mean(1) - arm_depth_m) / HELD_WITHIN_M))
            costs = np.log1p(costs - costs.min()) - HELD_GAIN * held
        best = costs.argmin()
        if costs[best] > MOST_STRANGENESS:
            return None
        depths_m = rays.depths_m(WAY_LIFTS_M[best, None], WAY_HEIGHTS_M[best, None], EVERY_PIXEL)
        width_m = np.sqrt(len(rgb)) * depths_m.mean() / camera.lens.focal_x_px
        behind_m = np.linspace(0, min(THICKNESS_M, width_m / 2), LAYERS + 1, dtype=np.float32)[1:, None]
        return _Placed(rays.points_m(depths_m, EVERY_PIXEL), rgb, rays.points_m(depths_m + behind_m, EVERY_PIXEL))
