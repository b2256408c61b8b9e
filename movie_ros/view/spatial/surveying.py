"""Makes the cell's 3D description from frames of the training camera, with their depth or their joints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.errors import ConfigError
from movie_ros.view.geometry import Floats, Picture, shrunk, size_of
from movie_ros.view.spatial.arm import SPACING_M, Arm, Shell
from movie_ros.view.spatial.fitting import Fitter
from movie_ros.view.spatial.habits import habits_of
from movie_ros.view.spatial.masks import grown, raised, recoloured, resampled, with_holes_filled, without_specks
from movie_ros.view.spatial.palette import Palette
from movie_ros.view.spatial.pinhole import Camera, Mask, pixel_grid
from movie_ros.view.spatial.shading import shading_of
from movie_ros.view.spatial.sight import Sight
from movie_ros.view.spatial.splatting import drawn
from movie_ros.view.spatial.workcell import Workcell

ARM_MARGIN_PX = 2  # for the calibration, and for depth's ragged edges
CHANGED_FROM_NEARNESS = 0.04  # per metre. A stereo camera's noise is the same in nearness at any depth.
BACKDROP_QUANTILE = 0.1  # of the nearness: what is furthest, but for stray readings
IN_RANGE_FROM_SHARE = 0.75  # of the frames
STEADY_FROM_SHARE = 0.7  # of the frames in which the arm did not hide it
FURTHEST_SURFACE_M = 20.0  # what lies above the surface's horizon is taken to be this far away
SURFACE_RADIUS_M = 1.3
WORK_GAP_SHARE = 0.04  # of the width: half the widest gap between things that still counts
SMALLEST_WORK_AREA = 0.01  # of the picture


@dataclass(frozen=True)
class Take:
    """One frame of the footage."""

    picture: Picture
    nearness: Floats | None  # at the size that pictures are measured at
    joints: Mapping[str, float] | None


def survey(
    takes: Sequence[Take], home: Camera, arm: Arm | None, surface_height_m: float = 0.0, *, at_work: bool = False
) -> Workcell:
    """`at_work` says that the footage shows the robot's jobs, and so how their things come and go."""
    pictures = np.array([shrunk(take.picture, home.size) for take in takes])
    shells = [arm.posed(take.joints) if arm and take.joints else None for take in takes]
    arms = np.array([arm_mask(home, shell) for shell in shells])
    free = ~np.array([grown(mask, ARM_MARGIN_PX) for mask in arms])
    ever_free = np.asarray(free.any(0))

    has_depth = takes[0].nearness is not None
    if has_depth:
        measured = np.array([take.nearness for take in takes])
        in_front = before_backdrop(measured, free)
        nearness = masked_quantile(measured, free & (measured > 0) & ~in_front, 0.5)
        nearness = np.where(ever_free, nearness, _inpainted(nearness, ~ever_free))
        passing = raised(measured, nearness)
    else:
        nearness = _surface_nearness(home, surface_height_m)
        in_front = passing = np.zeros_like(free)
    backdrop = _backdrop([take.picture for take in takes], free & ~in_front)

    small_backdrop = shrunk(backdrop, home.size)
    unlike = np.array([recoloured(picture, small_backdrop) for picture in pictures])
    # Depth flickers along edges, which stay where they are.
    moved = np.array([without_specks(mask) for mask in (unlike | in_front) & free])
    # The middle of an object's usual place is covered so often that it looks steady.
    contested = with_holes_filled(moved.sum(0) > (1 - STEADY_FROM_SHARE) * free.sum(0))
    steady = ~grown(contested | ~ever_free, 1)
    lay = np.array([without_specks(mask) for mask in moved & ~passing])

    palette = shading = habits = None
    if arm:
        well_inside = np.array([~grown(~mask, 1) for mask in arms])
        palette = Palette.of(pictures[well_inside], pictures[free])
        shading = shading_of(pictures, [shell for shell in shells if shell], home, arm)
    work_area = _work_area(np.asarray(lay.any(0)))
    if has_depth:
        surface_height_m = _height_m(home, nearness, work_area)
    else:
        backdrop = _without(backdrop, grown(contested, 1))  # an object that often lay there is in the median
        steady &= _within_reach(home, nearness)
        if at_work:
            habits = habits_of(pictures, free, (moved | contested) & free, nearness)
    cell = Workcell(
        home=home,
        backdrop=backdrop,
        nearness=nearness,
        steady=steady,
        work_area=work_area,
        ever_moved=np.asarray(moved.any(0) | ~free.all(0)),
        has_depth=has_depth,
        usual_cover=round(float(moved[:, work_area].mean(1).max()), 3),
        arm=arm,
        palette=palette,
        shading=shading,
        surface_height_m=surface_height_m,
        habits=habits,
    )
    fitter = Fitter(cell)
    sights = (
        Sight(*fields, palette) for fields in zip(pictures, (take.nearness for take in takes), shells, strict=True)
    )
    shares = [[share or 0.0 for share in fitter.judged(sight, home).shares] for sight in sights]
    return replace(cell, usual_shares=tuple(np.median(shares, axis=0).round(3).tolist()))


def before_backdrop(nearness: Floats, free: Mask) -> Mask:
    """Where each of (takes, rows, columns) is nearer than the furthest thing that is seen there."""
    measured = free & (nearness > 0)
    # A large part that is often unmeasured is out of range, and whatever is measured there is passing.
    out_of_range = without_specks(measured.sum(0) < IN_RANGE_FROM_SHARE * free.sum(0))
    furthest = np.where(out_of_range, 0, masked_quantile(nearness, measured, BACKDROP_QUANTILE))
    return np.asarray(nearness > furthest + CHANGED_FROM_NEARNESS)


def arm_mask(camera: Camera, arm: Shell | None) -> Mask:
    return drawn(camera, arm.points_m, SPACING_M) > 0 if arm else np.zeros(camera.size[::-1], bool)


def masked_quantile(values: NDArray[Any], counted: Mask, quantile: float) -> Floats:
    """Along the first axis, of the values that count. Where none does, 0."""
    ordered = np.sort(np.where(counted, values, np.float32(np.inf)), axis=0)
    ranks = np.broadcast_to((quantile * counted.sum(0)).astype(int), values.shape[1:])
    chosen = np.take_along_axis(ordered, ranks[None], 0)[0]
    return np.where(np.isfinite(chosen), chosen, 0).astype(np.float32)


def _backdrop(pictures: Sequence[Picture], free: Mask) -> Picture:
    size = size_of(pictures[0])
    masks = [resampled(mask.astype(np.uint8), size) for mask in free]
    backdrop = np.empty_like(pictures[0])
    for top in range(0, size[1], 32):  # in strips, or the copy would be four times the footage
        strips = np.array([picture[top : top + 32] for picture in pictures])
        counted = np.array([mask[top : top + 32, :, None] > 0 for mask in masks])
        backdrop[top : top + 32] = masked_quantile(strips, counted, 0.5)
    return _without(backdrop, np.asarray(~free.any(0)))


def _without(picture: Picture, unwanted: Mask) -> Picture:
    """With that part painted over from its surroundings."""
    mask = resampled(unwanted.astype(np.uint8), size_of(picture))
    return np.asarray(cv2.inpaint(picture, mask, 3, cv2.INPAINT_TELEA), np.uint8)


def _inpainted(nearness: Floats, unknown: Mask) -> Floats:
    return np.asarray(cv2.inpaint(nearness, unknown.astype(np.uint8), 3, cv2.INPAINT_NS), np.float32)


def _surface_nearness(home: Camera, height_m: float) -> Floats:
    nearness = home.plane_nearness(height_m) if home.position_m[2] > height_m else np.zeros(1, np.float32)
    if nearness.max() < 1 / FURTHEST_SURFACE_M:
        raise ConfigError(
            f"The camera does not look down on a surface {height_m:g} m above the arm's base. Check the surface's "
            "height and the camera's pose, or use depth."
        )
    return np.maximum(nearness, 1 / FURTHEST_SURFACE_M)


def _height_m(home: Camera, nearness: Floats, area: Mask) -> float:
    measured = area & (nearness > 0)
    heights_m = home.lift(pixel_grid(home.size)[:, measured], nearness[measured])[2]
    return round(float(np.median(heights_m)), 4) if measured.any() else 0.0


def _within_reach(home: Camera, nearness: Floats) -> Mask:
    """Further from the arm, a pixel is more likely of the room than of the work surface."""
    x, y, _ = home.lift(pixel_grid(home.size).reshape(2, -1), nearness.ravel())
    return np.asarray(np.hypot(x, y).reshape(nearness.shape) < SURFACE_RADIUS_M)


def _work_area(things: Mask) -> Mask:
    """Where things lay, and between those places. If next to nothing did, the middle half of the picture."""
    height, width = things.shape
    if things.mean() < SMALLEST_WORK_AREA:
        area = np.zeros_like(things)
        area[height // 4 : -height // 4, width // 4 : -width // 4] = True
        return area
    gap_px = round(WORK_GAP_SHARE * width)
    return ~grown(~grown(things, gap_px), gap_px)
