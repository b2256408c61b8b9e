"""Makes upright blocks of the objects on the work surface, so that they have the sides that the camera does not see.

Without depth their heights are unknown too. An object's sides are shaded differently from its top, so its height is
the one that best splits its pixels into the two. A thing that shows no such split is flat.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.habits import chromaticity_of
from movie_ros.view.spatial.landmarks import spread
from movie_ros.view.spatial.masks import grown, recoloured, without_specks
from movie_ros.view.spatial.permanence import SAME_COLOUR, Permanence, Thing
from movie_ros.view.spatial.pinhole import Camera, Mask, pixel_grid, read_at
from movie_ros.view.spatial.placing import Placing
from movie_ros.view.spatial.reprojection import Solid
from movie_ros.view.spatial.segmenting import separated
from movie_ros.view.spatial.workcell import Workcell

LEVEL_M = 0.008
LEVELS = 20  # so the tallest is 16 cm
LOWEST_M = 0.02  # of an object that depth shows: well above its noise
MOST_FILLED_PX = 4000
MOST_READ_PX = 1200  # of one object, to measure its height by
WORK_MARGIN_SHARE = 0.08  # of the picture's width: an object may be pushed out of where the footage had it
SHADED_FROM = 0.05  # the standard deviation of the brightness that the split explains, over its mean
REMEMBERED_COLOURS = 16
MEMORY_DECAY = 0.95  # for each frame. The arm often hides an object's foot.


@dataclass
class _Kind:
    """Objects of one colour."""

    chromaticity: Floats
    explained: Floats  # for each height, the relative variance of brightness that it explains, summed over pixels
    pixels: float = 0.0

    @property
    def levels(self) -> int:
        best = int(self.explained.argmax())
        return best + 1 if self.explained[best] > SHADED_FROM**2 * self.pixels else 0


class Objects:
    def __init__(self, cell: Workcell) -> None:
        self._cell = cell
        self._reach = grown(cell.work_area, round(WORK_MARGIN_SHARE * cell.home.size[0])).astype(np.uint8)
        self._permanence = Permanence()
        self._placing = cell.habits and Placing(cell, cell.habits)
        self._kinds: deque[_Kind] = deque(maxlen=REMEMBERED_COLOURS)

    def forget(self) -> None:
        self._permanence.forget()
        if self._placing:
            self._placing.forget()

    def standing(self, picture: Picture, backdrop: Picture, camera: Camera, arm_seen: Floats) -> Solid:
        """Without depth. `arm_seen` is the nearness of the arm."""
        if self._placing:
            return self._placing.solid(picture, camera, arm_seen)
        sources = camera.sources(camera.plane_nearness(self._cell.surface_height_m), self._cell.home)
        expected = np.asarray(cv2.remap(backdrop, sources, None, cv2.INTER_LINEAR), np.uint8)
        behind_arm = grown(arm_seen > 0, 1)
        foreign = recoloured(picture, expected) & (cv2.remap(self._reach, sources, None, cv2.INTER_NEAREST) > 0)
        nearness = np.zeros_like(arm_seen)
        things = []
        for core, whole in separated(picture, foreign & ~behind_arm):
            if nearness[core].astype(bool).mean() > 0.5:  # a mark on an object that is already standing
                continue
            kind = self._kind_of(picture, core, whole, behind_arm, camera)
            if kind.levels:
                things.append(
                    Thing(kind.chromaticity, whole, self._block(whole, kind.levels, behind_arm, camera, nearness))
                )
        return self._solid(things, nearness, picture, behind_arm, camera)

    def filled(self, picture: Picture, seen: Floats, camera: Camera, arm_seen: Floats) -> Solid:
        """From the nearness that is `seen` by depth: the space under each object that is not seen to be empty."""
        cell = self._cell
        surface = camera.plane_nearness(cell.surface_height_m)
        # Along a ray, the height above the surface falls evenly with the depth.
        heights_m = (camera.position_m[2] - cell.surface_height_m) * (1 - surface / np.maximum(seen, 1e-6))
        in_reach = cv2.remap(self._reach, camera.sources(seen, cell.home), None, cv2.INTER_NEAREST) > 0
        behind_arm = grown(arm_seen > 0, 1)
        low = (heights_m > LOWEST_M) & (heights_m < LEVELS * LEVEL_M) & (seen > 0)
        things = []
        for core, whole in separated(picture, without_specks(low & in_reach & ~grown(behind_arm, 1))):
            tops_m = camera.lift(pixel_grid(camera.size)[:, whole & low], seen[whole & low])
            points_m = self._columns(tops_m[:, spread(tops_m.shape[1], MOST_FILLED_PX)], LEVELS // 2)
            pixels, depths_m = camera.project(points_m)
            unseen = read_at(seen, pixels) * (depths_m + LEVEL_M) > 1
            if unseen.any():
                things.append(Thing(chromaticity_of(picture[core]), whole, points_m[:, unseen]))
        return self._solid(things, seen, picture, behind_arm, camera)

    def _solid(
        self, things: list[Thing], nearness: Floats, picture: Picture, behind_arm: Mask, camera: Camera
    ) -> Solid:
        hidden_m, hidden_rgb = self._permanence.hidden_parts(things, picture, behind_arm, camera)
        return Solid(nearness, np.hstack([hidden_m, *(thing.points_m for thing in things)]), hidden_rgb)

    def _columns(self, tops_m: Floats, levels: int) -> Floats:
        """Points from these down to the surface."""
        columns_m = np.repeat(tops_m[:, None], levels + 1, 1)
        columns_m[2] -= np.linspace(0, 1, levels + 1)[:, None] * (tops_m[2] - self._cell.surface_height_m)
        return columns_m.reshape(3, -1)

    def _kind_of(self, picture: Picture, core: Mask, whole: Mask, behind_arm: Mask, camera: Camera) -> _Kind:
        """With what this frame shows of its height added."""
        pixels = pixel_grid(camera.size)[:, core]
        pixels = pixels[:, :: pixels.shape[1] // MOST_READ_PX + 1]
        colours = read_at(picture, pixels).astype(np.float32)
        chromaticity = chromaticity_of(colours)
        kind = next((one for one in self._kinds if np.abs(one.chromaticity - chromaticity).max() < SAME_COLOUR), None)
        if kind is None:
            self._kinds.append(kind := _Kind(chromaticity, np.zeros(LEVELS)))

        on_top, known = self._over_foot(pixels, LEVELS, whole, behind_arm, camera)
        shades = colours.sum(1) / colours.sum(1).mean()
        top = on_top & known
        side = ~on_top & known
        tops = top.sum(1)
        sides = side.sum(1)
        gaps = top @ shades / np.maximum(tops, 1) - side @ shades / np.maximum(sides, 1)
        kind.explained = MEMORY_DECAY * kind.explained + gaps**2 * tops * sides / np.maximum(tops + sides, 1)
        kind.pixels = MEMORY_DECAY * kind.pixels + len(shades)
        return kind

    def _over_foot(
        self, pixels: Floats, levels: int, whole: Mask, behind_arm: Mask, camera: Camera
    ) -> tuple[Mask, Mask]:
        """(levels, pixels): whether a pixel at that height would have the object under it, and whether that shows."""
        feet_m = self._raised(pixels, LEVEL_M * np.arange(1, levels + 1, dtype=np.float32)[:, None], camera)
        feet_m[2] = self._cell.surface_height_m
        feet, _ = camera.project(feet_m.reshape(3, -1))
        # Outside the picture it reads 0, as behind the arm.
        ground = read_at(np.where(whole, 1, np.where(behind_arm, 0, 2)).astype(np.uint8), feet).reshape(levels, -1)
        over = np.logical_and.accumulate(ground != 2)
        return over, ~over | (ground == 1)

    def _raised(self, pixels: Floats, heights_m: Floats, camera: Camera) -> Floats:
        """(3, …): where the pixels' rays are at these heights above the surface."""
        position_m = camera.position_m.astype(np.float32)
        rays = camera.pose[:3, :3].astype(np.float32) @ camera.rays(pixels)
        depths_m = (self._cell.surface_height_m + heights_m - position_m[2]) / np.minimum(rays[2], -1e-3)
        return np.array([start + depths_m * ray for start, ray in zip(position_m, rays, strict=True)])

    def _block(self, whole: Mask, levels: int, behind_arm: Mask, camera: Camera, nearness: Floats) -> Floats:
        """Points that fill the object. Its surface is also drawn into `nearness`."""
        pixels = pixel_grid(camera.size)[:, whole]
        heights_m = LEVEL_M * self._over_foot(pixels, levels, whole, behind_arm, camera)[0].sum(0, dtype=np.float32)
        surface_m = self._raised(pixels, heights_m, camera)
        nearness[whole] = 1 / camera.project(surface_m)[1]
        return self._columns(surface_m, levels)
