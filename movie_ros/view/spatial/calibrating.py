"""Finds the training camera's pose in the arm's frame, from footage in which the arm moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from movie_ros.core.errors import ConfigError
from movie_ros.view.geometry import Floats, shrunk
from movie_ros.view.spatial.arm import SPACING_M, Arm, Shell
from movie_ros.view.spatial.fitting import CONVERGED_STDS, MOST_READINGS, changed, solved
from movie_ros.view.spatial.landmarks import ArmView, spread
from movie_ros.view.spatial.masks import grown, recoloured, without_specks
from movie_ros.view.spatial.palette import Palette
from movie_ros.view.spatial.pinhole import Camera, Mask, Pose, looking_at
from movie_ros.view.spatial.residuals import Residuals, depth_residuals, edge_residuals
from movie_ros.view.spatial.sight import Blurs
from movie_ros.view.spatial.splatting import drawn
from movie_ros.view.spatial.surveying import Take, arm_mask, before_backdrop
from movie_ros.view.spatial.thumbnails import Thumbnails

SEARCHED_TAKES = 8
POLISHED_TAKES = 20
# The places that are tried, about the middle of the arm.
AZIMUTHS_DEG = range(0, 360, 15)
ELEVATIONS_DEG = range(-10, 81, 15)
DISTANCES_M = 0.6, 0.85, 1.2, 1.7, 2.4
HALF_ANGLE_DEG = 26.0
MOST_SWING_DEG = 40.0
GUESSES = 12
ROUGH_STEPS_PX = 4, 4, 2
POLISHING_STEPS_PX = 2, 1, 1
PALETTE_ROUNDS = 2
LEAST_TRAVEL_M = 0.02  # of the arm's points, on average. An arm that stands still cannot be told from the backdrop.
FOUND_FROM_SHARE = 0.6  # of the arm's surface with depth, and otherwise of its outline
NOT_FOUND = (
    "The arm is not found in the footage: {why}. Check that the URDF is this arm's and that the joints are of the same "
    "moments as the pictures. Film the arm in ten or more different poses, or give the camera's pose."
)


@dataclass(frozen=True)
class _Shot:
    arm: Shell
    armness: Blurs
    nearness: Floats | None


def calibrated(takes: Sequence[Take], camera: Camera, arm: Arm, start: Pose | None = None) -> Camera:
    """`camera` at its pose in the arm's frame. A `start` is refined, or kept if the arm is not found."""
    takes = takes[spread(len(takes), POLISHED_TAKES)]
    shells = [arm.posed(take.joints or {}) for take in takes]
    places_m = np.array([shell.points_m for shell in shells])
    if np.linalg.norm(places_m - places_m.mean(0), axis=1).mean() < LEAST_TRAVEL_M:
        if start is not None:
            return camera.at(start)
        raise ConfigError(NOT_FOUND.format(why="it hardly moves"))
    pictures = np.array([shrunk(take.picture, camera.size) for take in takes])
    moving = _moving(pictures, takes)
    shots = [
        _Shot(shell, Blurs(mask.astype(np.float32)), take.nearness)
        for shell, mask, take in zip(shells, moving, takes, strict=True)
    ]

    few = spread(len(takes), SEARCHED_TAKES)
    by_depth = takes[0].nearness is not None
    guesses = [camera.at(start)] if start is not None else _guesses(camera, shells[few], moving[few], by_depth=by_depth)
    rough = [_fitted(shots[few], guess, ROUGH_STEPS_PX)[0] for guess in guesses]
    best = max(rough, key=lambda one: _overlap(one, shells[few], moving[few], by_depth=by_depth))
    for _ in range(PALETTE_ROUNDS):
        masks = np.array([arm_mask(best, shell) for shell in shells])
        palette = Palette.of(pictures[masks], pictures[~np.array([grown(mask, 2) for mask in masks])])
        shots = [
            _Shot(shot.arm, Blurs(palette.chances(picture)), shot.nearness)
            for shot, picture in zip(shots, pictures, strict=True)
        ]
        best, share = _fitted(shots, best, POLISHING_STEPS_PX)
    if share >= FOUND_FROM_SHARE:
        return best
    if start is not None:
        return camera.at(start)
    raise ConfigError(NOT_FOUND.format(why=f"at best {share:.0%} of its shape fits"))


def _moving(pictures: np.typing.NDArray[np.uint8], takes: Sequence[Take]) -> Mask:
    """Where each picture differs from the usual one."""
    if takes[0].nearness is None:
        usual = np.median(pictures, axis=0).astype(np.uint8)
        masks = np.array([recoloured(picture, usual) for picture in pictures])
    else:
        measured = np.array([take.nearness for take in takes])
        masks = before_backdrop(measured, np.ones(measured.shape, bool))
    return np.array([without_specks(mask) for mask in masks])


def _would_move(masks: Mask, *, by_depth: bool) -> Mask:
    """What `_moving` would show of an arm that covers these (takes, rows, columns)."""
    return np.asarray(masks & ~masks.all(0) if by_depth else masks ^ (masks.mean(0) > 0.5))


def _overlap(camera: Camera, shells: Sequence[Shell], moving: Mask, *, by_depth: bool) -> float:
    expected = _would_move(np.array([arm_mask(camera, shell) for shell in shells]), by_depth=by_depth)
    return float((expected & moving).sum() / max((expected | moving).sum(), 1))


def _guesses(camera: Camera, shells: Sequence[Shell], moving: Mask, *, by_depth: bool) -> list[Camera]:
    thinning = spread(shells[0].points_m.shape[1], 1000)
    clouds_m = [np.ascontiguousarray(shell.points_m[:, thinning]) for shell in shells]
    middle_m = np.mean(clouds_m, axis=(0, 2))
    places = []
    for azimuth, elevation, distance_m in product(np.radians(AZIMUTHS_DEG), np.radians(ELEVATIONS_DEG), DISTANCES_M):
        back = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
        places.append(looking_at(middle_m + distance_m * back, middle_m, np.array([0.0, 0.0, 1.0])))
    thumbnails = Thumbnails(camera, np.radians(HALF_ANGLE_DEG), np.radians(MOST_SWING_DEG))
    spacing_m = SPACING_M * thinning.step**0.5
    drawings = [
        _would_move(np.array([drawn(seer, cloud_m, spacing_m) > 0 for cloud_m in clouds_m]), by_depth=by_depth)
        for seer in map(thumbnails.drawing_camera.at, places)
    ]
    image = cv2.merge(list(moving.astype(np.float32)))
    return thumbnails.best_correlated(image, np.moveaxis(np.array(drawings, np.float32), 1, -1), places, GUESSES)


def _fitted(shots: Sequence[_Shot], camera: Camera, steps_px: Sequence[int]) -> tuple[Camera, float]:
    """One camera for all the shots, and the share of the arm that then fits."""
    for step_px in steps_px:
        views = [ArmView.of(camera, shot.arm) for shot in shots]
        for _ in range(MOST_READINGS):
            outlines: list[Residuals] = []
            surfaces: list[Residuals] = []
            for shot, view in zip(shots, views, strict=True):
                outlines.append(edge_residuals(camera, view.outline, shot.armness.at(step_px), step_px, 0))
                if shot.nearness is not None:
                    surfaces.append(depth_residuals(camera, view.surface, shot.nearness, step_px, 0))
            change, moved_stds, _ = solved(outlines + surfaces, zooms=False)
            camera = changed(camera, change)
            if moved_stds < CONVERGED_STDS:
                break
    agreeing = np.concatenate([kind.agreeing for kind in surfaces or outlines])
    return camera, float(agreeing.sum() / max(len(agreeing), 1))
