"""Pictures for the corrector's tests: a drawn scene with known moves, and the real footage if it is there."""

import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from movie_lab.benchmark.drawn_scene import drawn_scene, filmed
from movie_lab.benchmark.view_cases import reference_of_frames
from movie_ros.view.geometry import Lens, size_of

SIZE = 320, 240
LENS = Lens.of_fov(SIZE, 45)


def footage():
    if not os.environ.get("MOVIE_ROS_FOOTAGE"):
        pytest.skip("needs the real footage in MOVIE_ROS_FOOTAGE")
    return Path(os.environ["MOVIE_ROS_FOOTAGE"])


def takes(count=6, scene=0, size=SIZE, seed=0):
    """Of one drawn scene, each with its own sensor noise."""
    rng = np.random.default_rng(seed)
    picture = drawn_scene(scene, size)
    return [filmed(picture, rng) for _ in range(count)]


@cache
def reference(scene=0, lens=LENS):
    return reference_of_frames(takes(scene=scene), lens)


def seen_after(picture, pan_deg=0.0, tilt_deg=0.0, roll_deg=0.0, zoom=1.0):
    """What the camera sees once it has turned right, up and anticlockwise, and the homography back.

    It is made from the camera's axes (x right, y down, z forward), apart from the product's own account of a turn.
    """
    pan, tilt, roll = np.radians([pan_deg, tilt_deg, roll_deg])
    forward = np.array([np.sin(pan) * np.cos(tilt), -np.sin(tilt), np.cos(pan) * np.cos(tilt)])
    level_right = np.array([np.cos(pan), 0, -np.sin(pan)])
    level_down = np.cross(forward, level_right)
    right = np.cos(roll) * level_right - np.sin(roll) * level_down
    axes = np.array([right, np.cross(forward, right), forward])
    lens = LENS.resized(SIZE, size_of(picture)).matrix
    to_frame = lens @ np.diag([zoom, zoom, 1]) @ axes @ np.linalg.inv(lens)
    return cv2.warpPerspective(picture, to_frame, size_of(picture)), np.linalg.inv(to_frame)


def slid_sideways(picture):
    """The camera has travelled: the lower rows are nearer, in steps, and so move further."""
    bands = np.array_split(picture, 4)
    return np.vstack([np.roll(band, shift_px, 1) for band, shift_px in zip(bands, (6, 18, 10, 24), strict=True)])


def middle_distance(first, second):
    """In levels out of 255, over the part that stays in sight."""
    height, width, _ = first.shape
    middle = np.s_[3 * height // 8 : 5 * height // 8, 3 * width // 8 : 5 * width // 8]
    return np.abs(first[middle].astype(int) - second[middle]).mean()


def write_video(path, frames, rate_hz=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), rate_hz, size_of(frames[0]))
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def write_pictures(folder, frames, name="{}.png"):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / name.format(number)), frame[..., ::-1] if frame.ndim == 3 else frame)
    return folder
