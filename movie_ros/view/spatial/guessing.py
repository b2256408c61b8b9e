"""Guesses of a camera that may be anywhere. Each way to guess is one class in `GUESSERS`."""

from itertools import product
from typing import Protocol

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture, resized
from movie_ros.view.spatial.arm import SPACING_M
from movie_ros.view.spatial.landmarks import Landmarks, spread
from movie_ros.view.spatial.masks import resampled
from movie_ros.view.spatial.pinhole import (
    Camera,
    Pose,
    inverted,
    looking_at,
    pixel_grid,
    pose_of,
    read_at,
    rotation_of,
    unit,
)
from movie_ros.view.spatial.plan_view import ByPlan
from movie_ros.view.spatial.reprojection import cleaned
from movie_ros.view.spatial.sight import Sight
from movie_ros.view.spatial.splatting import closed, drawn, splatted
from movie_ros.view.spatial.thumbnails import Thumbnails
from movie_ros.view.spatial.workcell import Workcell

# The places that are tried, from the training camera's, about what it looks at.
AZIMUTHS_DEG = range(-75, 76, 15)
ELEVATIONS_DEG = range(-30, 31, 15)
DISTANCE_SCALES = 0.75, 1.0, 1.3
MOST_SWING_DEG = 24.0
GUESSES = 40
ZOOMS = np.geomspace(0.5, 2.8, 12).tolist()
COLOUR_UNIT = 110.0  # levels: a pixel that is this far off is as bad as a match is good
RANGE_UNIT = 0.5
RANGE_WEIGHT = 0.5  # beside 1 for the three colours together
FURTHEST_M = 4.0
ARM_UNIT = 0.6
RATIO_TEST = 0.8
FEWEST_MATCHES = 8
PLANE_WITHIN_M = 0.01


class Guesser(Protocol):
    def __init__(self, cell: Workcell, landmarks: Landmarks) -> None: ...

    def guesses(self, sight: Sight) -> list[Camera]: ...


class ByFeatures:
    """SIFT's features of a textured backdrop have places in the world, which gives the pose."""

    def __init__(self, cell: Workcell, landmarks: Landmarks) -> None:
        self._home = cell.home
        usable = cell.steady & (cell.nearness > 0)
        pixels, self._descriptors = _features(landmarks.picture, usable.astype(np.uint8))
        self._points_m = cell.home.lift(pixels, np.maximum(read_at(cell.nearness, pixels), 1e-3)).T

    def guesses(self, sight: Sight) -> list[Camera]:
        if len(self._points_m) < FEWEST_MATCHES:
            return []
        pixels, descriptors = _features(sight.picture, None)
        if pixels.shape[1] < FEWEST_MATCHES:
            return []
        pairs = cv2.BFMatcher().knnMatch(descriptors, self._descriptors, 2)
        matches = [best for best, second in pairs if best.distance < RATIO_TEST * second.distance]
        if len(matches) < FEWEST_MATCHES:
            return []
        found, turn, slide_m, inliers = cv2.solvePnPRansac(
            self._points_m[[match.trainIdx for match in matches]],
            pixels.T[[match.queryIdx for match in matches]],
            self._home.lens.matrix,
            np.zeros(4),
            iterationsCount=500,
            reprojectionError=3.0,
        )
        if not found or len(inliers) < FEWEST_MATCHES or not np.isfinite(slide_m).all():
            return []
        return [self._home.at(inverted(pose_of(rotation_of(turn), slide_m.ravel())))]


def _features(picture: Picture, mask: Picture | None) -> tuple[Floats, cv2.typing.MatLike]:
    sift = cv2.SIFT.create(contrastThreshold=0.02)
    keypoints, descriptors = sift.detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), mask)
    return np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2).T, descriptors


class ByZooming:
    """The camera may be at home with another lens, which no pose with the reference's comes near to."""

    def __init__(self, cell: Workcell, landmarks: Landmarks) -> None:
        self._cameras = [cell.home.zoomed(zoom) for zoom in ZOOMS]

    def guesses(self, sight: Sight) -> list[Camera]:
        return self._cameras


class ByThumbnails:
    """For a bare cell: the backdrop and the arm are drawn from many places."""

    def __init__(self, cell: Workcell, landmarks: Landmarks) -> None:
        self._cell = cell
        home = cell.home
        half_angle_rad = float(np.arctan(1.1 * max(home.size) / 2 / home.lens.focal_x_px))
        self._thumbnails = Thumbnails(home, half_angle_rad, np.radians(MOST_SWING_DEG))
        self._places = _places(cell, landmarks)
        self._cameras = [self._thumbnails.drawing_camera.at(place) for place in self._places]
        backdrops = _backdrops(cell, landmarks.picture, self._cameras)
        self._colours = np.array([colours for colours, _ in backdrops]) / np.float32(COLOUR_UNIT)
        self._nearness = np.array([nearness for _, nearness in backdrops])

    def guesses(self, sight: Sight) -> list[Camera]:
        image = sight.colours.at(1) / COLOUR_UNIT
        drawings = self._colours
        known = (self._nearness > 0)[..., None]
        weights = np.repeat(known / np.float32(3), 3, -1)
        is_arm = np.zeros_like(known)
        if sight.arm and self._cell.shading:
            thinning = spread(sight.arm.points_m.shape[1], 1500)
            points_m = np.ascontiguousarray(sight.arm.points_m[:, thinning])
            spacing_m = SPACING_M * thinning.step**0.5
            is_arm = (np.array([drawn(camera, points_m, spacing_m) for camera in self._cameras]) > 0)[..., None]
            image = np.dstack([image, sight.armness.at(1) / ARM_UNIT])
            arm_rgb = self._cell.shading.colours(sight.arm.normals).mean(0)
            colours = np.where(is_arm, arm_rgb / COLOUR_UNIT, drawings)
            drawings = np.concatenate([colours, is_arm / np.float32(ARM_UNIT)], -1)
            weights = np.concatenate([np.where(is_arm, 1 / 6, weights), np.where(is_arm, 1.0, 0.5 * known)], -1)
        if sight.nearness is not None:
            image = np.dstack([image, _range(self._cell.home, cleaned(sight.nearness))])
            ranges = _range(self._thumbnails.drawing_camera, self._nearness)
            drawings = np.concatenate([drawings, ranges[..., None]], -1)
            weights = np.concatenate([weights, RANGE_WEIGHT * (known & ~is_arm)], -1)
        return self._thumbnails.most_alike(image, drawings, weights.astype(np.float32), self._places, GUESSES)


def _range(camera: Camera, nearness: Floats) -> Floats:
    """The logarithm of the distance along each ray, which a turn of the camera does not change."""
    lengths = np.linalg.norm(camera.rays(pixel_grid(camera.size)), axis=0)
    return np.asarray(np.log(lengths / np.maximum(nearness, 1 / FURTHEST_M)) / RANGE_UNIT, np.float32)


def _places(cell: Workcell, landmarks: Landmarks) -> list[Pose]:
    home = cell.home
    up = np.array([0.0, 0.0, 1.0]) if cell.arm else _widest_plane_normal(landmarks)
    distance_m = 0.8 / np.median(cell.nearness[cell.nearness > 0])  # the work stands in front of the backdrop
    target_m = home.position_m + distance_m * home.pose[:3, 2]
    back = -home.pose[:3, 2]
    level = home.pose[:3, 0] if abs(back @ up) > 0.99 else unit(np.cross(back, up))
    places = []
    for azimuth_deg, elevation_deg, scale in product(AZIMUTHS_DEG, ELEVATIONS_DEG, DISTANCE_SCALES):
        orbit = rotation_of(up * np.radians(azimuth_deg)) @ rotation_of(level * np.radians(elevation_deg))
        places.append(looking_at(target_m + scale * distance_m * orbit @ back, target_m, orbit @ -home.pose[:3, 1]))
    return places


def _widest_plane_normal(landmarks: Landmarks) -> Floats:
    points_m = landmarks.surface.points_m
    normals = landmarks.surface.normals
    heights_m = normals.T @ points_m
    on_plane = np.abs(heights_m - heights_m.diagonal()[:, None]) < PLANE_WITHIN_M
    return np.asarray(normals[:, on_plane.sum(1).argmax()], np.float64)


def _backdrops(cell: Workcell, picture: Picture, cameras: list[Camera]) -> list[tuple[Floats, Floats]]:
    """The colours and the nearness that each camera sees of the backdrop."""
    width, height = cell.home.size
    scale = 100 / max(width, height)  # a few points for each pixel of a drawing
    home = cell.home.resized((round(scale * width), round(scale * height)))
    colours = resized(picture, home.size).astype(np.float32)
    nearness = resampled(cell.nearness, home.size)
    points_m = home.lift(pixel_grid(home.size)[:, nearness > 0], nearness[nearness > 0])
    backdrops: list[tuple[Floats, Floats]] = []
    for camera in cameras:
        pixels, depths_m = camera.project(points_m)
        seen = closed(splatted(pixels, 1 / np.maximum(depths_m, 1e-3), camera.size), 1)
        sources = camera.sources(seen, home)
        drawing = cv2.remap(colours, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        backdrops.append((np.asarray(drawing, np.float32), seen))
    return backdrops


# In the order that they are asked.
GUESSERS: dict[str, type[Guesser]] = {
    "features": ByFeatures,
    "zooming": ByZooming,
    "plan": ByPlan,
    "thumbnails": ByThumbnails,
}
