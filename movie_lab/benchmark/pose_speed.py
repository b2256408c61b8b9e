"""The 3D corrector's time for a 640x480 frame, beside a bare `remap`."""

from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_lab.benchmark.timing import in_turns
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.noise import slow_noise
from movie_ros.runtimes.threads import one_thread
from movie_ros.view.corrector import Corrector
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.pinhole import pixel_grid
from sim_bridge.filming import CAMERA_SCALE, Film
from sim_bridge.references import record_reference
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.tasks import describe_task, make_env

TASK = "xarm-push"
SIZE = 640, 480
FRAMES = 200
CASES = {"at home": "none", "knocked": DEMO_KNOCK, "sweeping": "moving", "shaking": "shaking"}


def save_pose_speed(out: Path) -> None:
    cv2.setNumThreads(1)
    sides = {"width_px": SIZE[0] // CAMERA_SCALE, "height_px": SIZE[1] // CAMERA_SCALE}
    observation = describe_task(TASK)[0].observation.model_copy(update=sides)
    figures: dict[str, Any] = {}
    with one_thread():
        for sensor in ("rgbd", "urdf"):
            reference = record_reference(TASK, 0, observation, sensor)
            figures[sensor] = {case: _timed(reference, shift) for case, shift in CASES.items()}
    write_atomically(out, json_bytes({"format_version": 1, "sensors": figures}))


def _timed(reference: Reference, shift: str) -> dict[str, dict[str, float]]:
    """With the arm moving. The first frame, which has the search, is not counted."""
    shots = []
    with closing(make_env(TASK, shift)) as env:
        film = Film.for_reference(env, reference)
        actions = slow_noise(0, env.action_spec.size, 1.0)
        for _ in range(FRAMES + 1):
            shots.append(film.shot())
            env.step(next(actions).clip(-1, 1))
    corrector = Corrector(reference)
    remaining = cycle(shots)
    sources = np.dstack(list(pixel_grid(SIZE))) * np.float32(0.97)

    def correct() -> None:
        shot = next(remaining)
        corrector.correct(shot.picture, shot.depth_m, shot.joints)

    works = {"corrector": correct, "remap": lambda: cv2.remap(shots[0].picture, sources, None, cv2.INTER_LINEAR)}
    return in_turns(works, FRAMES, mean=True)
