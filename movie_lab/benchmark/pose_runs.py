"""The corrector's pose and its account of what changed, in simulation with the robot still, and on real footage."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_lab.benchmark import pose_real
from movie_lab.benchmark.pose_peers import SiftAndPnp, error_figures
from movie_lab.experiments.views import KNOCKS
from movie_ros.core.environment import episode_seed
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.runtimes.threads import one_thread
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.reference import Reference, load_reference
from movie_ros.view.spatial.pinhole import inverted, separation
from sim_bridge.filming import Film, scene_of
from sim_bridge.references import move_at_random
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env

STARTS_PER_KNOCK = 4
STILL_FRAMES = 10
CHANGES = {
    "nothing": "none",
    "the camera": "novel",
    "the robot's base": "none",
    "clutter": "clutter",
    "the background": "background_color_hard",
    "an occluder": "occluder",
}
CHANGE_TRIALS = 40
BASE_MOVES_M = 0.03, 0.08
LOOKED_FRAMES = 6
MOST_RANDOM_STEPS = 30


def save_pose_figures(folders: Mapping[tuple[str, str], Path], footage: Path, seed: int, out: Path) -> None:
    """`folders` has a reference for each task and sensor."""
    cv2.setNumThreads(1)
    references = {key: load_reference(folder) for key, folder in folders.items()}
    trials: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    with one_thread():
        for (task, sensor), reference in references.items():
            _try_knocks(task, reference, seed, trials[f"{task.partition('-')[0]} {sensor}"])
        figures = {
            "format_version": 1,
            "seed": seed,
            "knocks": {name: _knock_figures(found) for name, found in trials.items()},
            "changes": {sensor: _changes(references["xarm-push", sensor], seed) for sensor in ("rgbd", "urdf")},
            "real_moves": pose_real.real_move_figures(footage, seed),
            "real_calibration": pose_real.calibration_figures(footage, pose_real.simulated_xarm()),
        }
    write_atomically(out, json_bytes(figures))


def _try_knocks(task: str, reference: Reference, seed: int, trials: dict[str, list[Any]]) -> None:
    """The time is from the knock to the first pose, and counts a control period for each frame that had none."""
    peer = SiftAndPnp(reference)
    with closing(make_env(task)) as env:
        scene = scene_of(env)
        film = Film.for_reference(env, reference)
        for number in range(len(KNOCKS) * STARTS_PER_KNOCK):
            env.shift = parse_shift(KNOCKS[number % len(KNOCKS)])
            env.reset(episode_seed(seed, number))
            truth = inverted(scene.rig.training_view.pose) @ scene.view.pose
            corrector = Corrector(reference)
            pose = None
            waited_s = 0.0
            for shot in (film.shot() for _ in range(STILL_FRAMES)):
                started_s = time.thread_time()
                searching = pose is None
                pose = corrector.correct(shot.picture, shot.depth_m, shot.joints).pose
                waited_s += searching * max(time.thread_time() - started_s, env.action_spec.period_s)
            trials["seconds"].append(waited_s)
            for method, found in {
                "none": np.eye(4),
                "SIFT and PnP": peer.pose(shot.picture),
                "corrector": pose,
            }.items():
                trials[method].append(None if found is None else separation(found, truth))


def _knock_figures(trials: dict[str, list[Any]]) -> dict[str, Any]:
    figures = {method: error_figures(errors) for method, errors in trials.items() if method != "seconds"}
    figures["corrector"]["p95_s"] = round(float(np.percentile(trials["seconds"], 95)), 2)
    return figures


def _changes(reference: Reference, seed: int) -> dict[str, Counter[str]]:
    """For each true change, how often the corrector named what."""
    rng = np.random.default_rng(seed)
    named: dict[str, Counter[str]] = {change: Counter() for change in CHANGES}
    with closing(make_env("xarm-push")) as env:
        base_m = scene_of(env).model.body("link_base").pos
        film = Film.for_reference(env, reference)
        for change, shift in CHANGES.items():
            env.shift = parse_shift(shift)
            for number in range(CHANGE_TRIALS):
                angle_rad = rng.uniform(0, 2 * np.pi)
                moved_m = rng.uniform(*BASE_MOVES_M) * (change == "the robot's base")
                base_m[:2] = moved_m * np.cos(angle_rad), moved_m * np.sin(angle_rad)
                start_seed = episode_seed(seed, number)
                steps = _steps_to_middle(start_seed) if change == "an occluder" else rng.integers(1, MOST_RANDOM_STEPS)
                move_at_random(env, start_seed, int(steps))
                corrector = Corrector(reference)
                shots = (film.shot() for _ in range(LOOKED_FRAMES))
                named[change][_named([corrector.correct(s.picture, s.depth_m, s.joints) for s in shots][-1])] += 1
    return named


def _steps_to_middle(start_seed: int) -> int:
    """When the occluder is in the middle of the picture."""
    return int(np.random.default_rng([start_seed, 3]).integers(20)) + 10


def _named(correction: Correction) -> str:
    if correction.outlook and correction.outlook.change:
        return correction.outlook.change
    return "moved" if correction.state in ("corrected", "approximate") else correction.state
