"""Re-projects a frame to the training camera, by the depth that is measured or by that of the arm and the surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture, shrunk, size_of
from movie_ros.view.spatial.arm import SPACING_M
from movie_ros.view.spatial.masks import grown, resampled
from movie_ros.view.spatial.pinhole import Camera, Mask, read_at, unit
from movie_ros.view.spatial.splatting import closed, drawn, splatted
from movie_ros.view.spatial.workcell import Workcell

HIDDEN_BEHIND_M = 0.04  # well above depth's noise, and below the height of most objects
DEPTH_SLACK_M = 0.01
GONE_BEYOND_SHARE = 0.08  # of the depth: the camera sees past where the backdrop was
BEHIND_OUTLINE_SHARE = 0.1
RESHADED_BETWEEN_DEG = 5.0, 10.0  # round the arm, from home. It is gradual, or a camera on the line would flicker.
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Solid:
    """Something whose whole shape is known."""

    nearness: Floats  # from the moved camera, and 0 where it is not
    points_m: Floats
    point_rgb: Picture  # of the first so many of those points, for where the camera does not see them


@dataclass(frozen=True)
class Plan:
    """For each pixel of the training view, at the size that is measured."""

    nearness: Floats
    out_of_sight: Mask
    hidden: Mask  # behind something else
    arm: Mask
    painted: Mask | None = None  # the part of the arm and the objects that the camera does not see
    paint: Picture | None = None
    reshaded: Floats | None = None  # from 0 to 1: how far the arm that it does see takes the paint's shading


def planned(cell: Workcell, camera: Camera, measured: Floats | None, arm: Solid | None, objects: Solid | None) -> Plan:
    """`measured` is the depth camera's nearness, cleaned."""
    home = cell.home
    nearness = cell.nearness
    seen = np.zeros_like(nearness)
    witnessed = np.zeros(seen.shape, bool)
    if measured is not None:
        seen = measured
        nearness, witnessed = _measured_from_home(cell, camera, seen)
    if objects:
        from_home = drawn(home, objects.points_m, SPACING_M)
        witnessed |= from_home > 0
        nearness = np.maximum(nearness, from_home)
        seen = np.maximum(seen, objects.nearness)
    is_arm = np.zeros(seen.shape, bool)
    if arm:
        from_home = drawn(home, arm.points_m, SPACING_M)
        is_arm = from_home * (1 + DEPTH_SLACK_M * from_home) > nearness
        nearness = np.where(is_arm, from_home, nearness)
        seen = np.maximum(seen, arm.nearness)

    columns, rows, expected = cv2.split(home.carried(nearness, camera))
    out_of_sight = ~camera.inside(np.array([columns, rows])) | (expected < 0)
    # Widened, as the pixels on an outline are a mixture of both sides.
    in_front = cv2.remap(cv2.dilate(seen, NEIGHBOURS), columns, rows, cv2.INTER_NEAREST)
    covered = (in_front * (1 - HIDDEN_BEHIND_M * expected) > expected) & ~out_of_sight
    # An object's far side looks much like the near one that hides it.
    hidden = covered & ~(witnessed | is_arm)
    if not arm:
        return Plan(nearness, out_of_sight, hidden, is_arm)
    behind_arm = cv2.remap(cv2.dilate(arm.nearness, NEIGHBOURS), columns, rows, cv2.INTER_NEAREST) > expected
    unseen = out_of_sight & (is_arm | witnessed) | covered & is_arm | behind_arm & witnessed & ~is_arm
    share = _reshaded_share(home, camera, arm) if cell.arm_fits else 0.0
    wanted = unseen | is_arm if share else unseen
    paint, has_paint = _paint(home, [objects, arm] if objects else [arm], nearness, wanted)
    reshaded = np.float32(share) * (is_arm & has_paint) if share else None
    return Plan(nearness, out_of_sight, hidden, is_arm, unseen & has_paint, paint, reshaded)


def _reshaded_share(home: Camera, camera: Camera, arm: Solid) -> float:
    """From near home the arm looks as it did, and the camera's picture of it is better than any model's."""
    middle_m = arm.points_m.mean(1)
    then, now = (unit(one.position_m - middle_m) for one in (home, camera))
    angle_deg = np.degrees(np.arccos(np.clip(then @ now, -1, 1)))
    return float(np.interp(angle_deg, RESHADED_BETWEEN_DEG, (0, 1)))


def _paint(home: Camera, solids: Sequence[Solid], nearness: Floats, wanted: Mask) -> tuple[Picture, Mask]:
    """A picture of the solids' own colours where that is `wanted`, and where they give one."""
    dots = np.zeros((*nearness.shape, 4), np.uint8)
    wanted_nearness = nearness * grown(wanted, 1)
    for solid in solids:
        pixels, depths_m = home.project(solid.points_m[:, : len(solid.point_rgb)])
        front = read_at(wanted_nearness, pixels)
        shown = np.flatnonzero((front > 0) & (front * (depths_m - DEPTH_SLACK_M) < 1))
        shown = shown[np.argsort(-depths_m[shown])]  # the nearest in a pixel is written last
        columns, rows = pixels[:, shown].round().astype(int)
        dots[rows, columns, :3] = solid.point_rgb[shown]
        dots[rows, columns, 3] = 255
    red, green, blue, share = cv2.split(cv2.blur(dots, (3, 3)))
    between = cv2.merge([cv2.divide(colour, share, scale=255) for colour in (red, green, blue)])
    paint = cv2.copyTo(cv2.cvtColor(dots, cv2.COLOR_RGBA2RGB), dots[..., 3].copy(), between)
    return np.asarray(paint, np.uint8), np.asarray(share > 0)


def cleaned(nearness: Floats) -> Floats:
    """With small holes filled, and less noise and raggedness."""
    filled = np.where(nearness > 0, nearness, cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))
    return np.asarray(cv2.medianBlur(filled, 3), np.float32)


def _measured_from_home(cell: Workcell, camera: Camera, seen: Floats) -> tuple[Floats, Mask]:
    """The nearness of all that is known, and where that is something that the camera has measured."""
    home = cell.home
    # A pixel just behind an outline may have the colour of what is in front, and would scatter it over the backdrop.
    clear = np.where(cv2.dilate(seen, NEIGHBOURS) < (1 + BEHIND_OUTLINE_SHARE) * seen, seen, 0)
    landed = camera.carried(clear, home).reshape(-1, 3).T
    measured = closed(splatted(landed[:2], landed[2], home.size), 2)
    columns, rows, expected = cv2.split(home.carried(cell.nearness, camera))
    found = cv2.remap(cv2.dilate(seen, NEIGHBOURS), columns, rows, cv2.INTER_NEAREST)
    gone = (found > 0) & (found < (1 - GONE_BEYOND_SHARE) * expected)
    # What the camera sees from the side may lie behind the backdrop, as the floor under a bench does.
    witnessed = (measured > 0) & (gone | (measured * (1 + HIDDEN_BEHIND_M * cell.nearness) > cell.nearness))
    return np.where(witnessed, measured, cell.nearness), witnessed


def rendered(frame: Picture, plan: Plan, cell: Workcell, camera: Camera, backdrop: Picture, light: Floats) -> Picture:
    """The training view at the frame's size, and in the footage's light. The backdrop fills what is not seen."""
    size = size_of(frame)
    sources = cell.home.resized(size).sources(resampled(plan.nearness, size), camera.resized(size))
    fetched = cv2.remap(frame, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # A surface is shaded differently from another side.
    picture = np.asarray(cv2.transform(fetched, np.diag(1 / light)), np.uint8)
    cv2.copyTo(
        backdrop, resampled((plan.out_of_sight | plan.hidden | (plan.nearness == 0)).view(np.uint8), size), picture
    )
    if plan.painted is not None and plan.paint is not None:
        cv2.copyTo(resampled(plan.paint, size), resampled(plan.painted.view(np.uint8), size), picture)
    if plan.reshaded is not None and plan.paint is not None:
        _reshade(picture, plan.paint, plan.reshaded)
    return picture


def _reshade(picture: Picture, paint: Picture, shares: Floats) -> None:
    """Only the difference is enlarged, so a large frame keeps its detail."""
    lacking = cv2.subtract(paint, shrunk(picture, size_of(paint)), dtype=cv2.CV_16S)
    wanted = cv2.multiply(lacking, cv2.merge([shares] * 3), dtype=cv2.CV_16S)
    cv2.add(picture, cv2.resize(wanted, size_of(picture)), picture, dtype=cv2.CV_8U)
