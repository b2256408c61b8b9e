"""The pose on `xarm7_realsense`: moves that are re-rendered from its depth, and the camera's place from the arm."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_lab.benchmark.pose_peers import SiftAndPnp, error_figures
from movie_ros.core.environment import Sensed
from movie_ros.recording.clips import Request
from movie_ros.recording.footage import open_footage
from movie_ros.recording.references import reference_in_3d
from movie_ros.recording.urdf import arm_of
from movie_ros.view.building_3d import Robot
from movie_ros.view.corrector import Corrector
from movie_ros.view.geometry import Lens
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of, separation
from sim_bridge.filming import scene_of
from sim_bridge.tasks import make_env

FOLDER = "xarm7_realsense"
REFERENCE_FRAMES = 5  # the first. The moves are of the others.
MOVES_PER_FRAME = 8
MOST_SWING_DEG = 12.0
MOST_TRAVEL_M = 0.15  # along each axis. Further, the single depth picture has too many gaps to re-render.
STILL_FRAMES = 5
LINK_FROM_OPTICAL = pose_of(np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]))  # x forward, y left, z up


def real_reference(footage: Path, frames: int | None, robot: Robot | None = None) -> Reference:
    request = Request(None, lambda _: None, depth=True, joints=robot is not None)
    clips = open_footage(sorted((footage / FOLDER).glob("img_*.jpg"))[:frames], request)
    return reference_in_3d(clips, footage / FOLDER / "camera_info.yaml", None, robot, request)


def rerendered(shot: Sensed, lens: Lens, pose: Pose) -> Sensed:
    """As a camera at `pose` would see it. It shares no code with the corrector, whose faults it would then hide."""
    assert shot.depth_m is not None
    height, width = shot.depth_m.shape
    rows, columns = np.nonzero(shot.depth_m)
    points_m = np.linalg.inv(lens.matrix) @ [columns, rows, np.ones_like(rows)] * shot.depth_m[rows, columns]
    across, down, depths_m = lens.matrix @ pose[:3, :3].T @ (points_m - pose[:3, 3:])
    picture = np.zeros((height + 2, width + 2, 3), np.uint8)
    depth_m = np.zeros((height + 2, width + 2), np.float32)
    far_first = np.argsort(-depths_m)
    # Each point covers the four pixels round it, which leaves no cracks.
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
    to_columns = (np.floor(across / depths_m)[far_first, None] + corners[0] + 1).clip(0, width + 1).astype(int)
    to_rows = (np.floor(down / depths_m)[far_first, None] + corners[1] + 1).clip(0, height + 1).astype(int)
    picture[to_rows, to_columns] = shot.picture[rows, columns][far_first, None]
    depth_m[to_rows, to_columns] = depths_m[far_first, None]
    gaps = depth_m[1:-1, 1:-1] == 0
    # A colour camera has no holes. These take their neighbours' colours, so that they add no edges.
    small = cv2.inpaint(picture[1:-1:4, 1:-1:4].copy(), gaps[::4, ::4].astype(np.uint8), 2, cv2.INPAINT_TELEA)
    filled = np.where(gaps[..., None], cv2.resize(small, (width, height)), picture[1:-1, 1:-1])
    return Sensed(filled.astype(np.uint8), depth_m[1:-1, 1:-1].copy())


def real_moves(footage: Path, lens: Lens, seed: int, per_frame: int) -> Iterator[tuple[Sensed, Pose]]:
    rng = np.random.default_rng(seed)
    (clip,) = open_footage([footage / FOLDER], Request(None, lambda _: None, depth=True))
    for shot in clip.shots(lambda total: range(REFERENCE_FRAMES, total)):
        for _ in range(per_frame):
            swing_rad = np.radians(rng.uniform(-MOST_SWING_DEG, MOST_SWING_DEG, 2))
            rotation = rotation_of((*swing_rad, 0)) @ rotation_of((0, 0, rng.uniform(-np.pi, np.pi)))
            pose = pose_of(rotation, rng.uniform(-MOST_TRAVEL_M, MOST_TRAVEL_M, 3))
            yield rerendered(Sensed(shot.picture, shot.depth_m), lens, pose), pose


def real_move_figures(footage: Path, seed: int) -> dict[str, Any]:
    reference = real_reference(footage, REFERENCE_FRAMES)
    assert reference.lens
    peer = SiftAndPnp(reference)
    errors: dict[str, list[tuple[float, float] | None]] = {"none": [], "SIFT and PnP": [], "corrector": []}
    for shot, pose in real_moves(footage, reference.lens, seed, MOVES_PER_FRAME):
        corrector = Corrector(reference)
        found = [corrector.correct(shot.picture, shot.depth_m).pose for _ in range(STILL_FRAMES)][-1]
        for method, answer in zip(errors, (np.eye(4), peer.pose(shot.picture), found), strict=True):
            errors[method].append(None if answer is None else separation(answer, pose))
    return {method: error_figures(found) for method, found in errors.items()}


def simulated_xarm() -> Robot:
    """Our own round shapes on UFACTORY's joints. The real arm has no gripper, and nothing is done about ours."""
    with closing(make_env("xarm-reach")) as env:
        arm = arm_of(scene_of(env).urdf() or "", Path("xarm-reach"))
    return Robot(replace(arm, joints=tuple(replace(joint, limits=()) for joint in arm.joints)))


def calibration_figures(footage: Path, robot: Robot) -> dict[str, float]:
    cell = real_reference(footage, None, robot).workcell
    assert cell
    theirs = np.load(footage / FOLDER / "HT_hydra_robust.npy") @ LINK_FROM_OPTICAL
    angle_deg, distance_m = separation(cell.home.pose, theirs)
    return {"deg": round(angle_deg, 2), "cm": round(100 * distance_m, 2)}
