"""The simulated push cell for the tests of the corrector in 3D: its references, and what a moved camera films."""

from contextlib import closing
from functools import cache

import numpy as np

from movie_ros.model.catalog import shipped_models
from movie_ros.view.reference import load_reference
from movie_ros.view.spatial.pinhole import inverted
from sim_bridge.references import move_at_random, record_reference
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env

TASK = "xarm-push"
SIZE = 168, 168
SHIPPED_REFERENCE = shipped_models()[TASK] / "reference"


@cache
def cell_reference(sensor):
    return load_reference(SHIPPED_REFERENCE) if sensor == "rgbd" else record_reference(TASK, sensor=sensor)


@cache
def filmed(shift, seed=100, steps=12, size=SIZE, base_m=(0, 0)):
    """The shot, the camera's true pose in the training camera's frame, and that camera's picture of the same moment."""
    with closing(make_env(TASK)) as env:
        env.model.body("link_base").pos[:2] = base_m
        move_at_random(env, seed, steps)
        at_home = env.shot(size, with_depth=False).picture
        env.shift = parse_shift(shift)
        env.move_camera_on()
        return env.shot(size, with_depth=True), inverted(env.rig.training_view.pose) @ env.view.pose, at_home


@cache
def training_shots(count=12):
    with closing(make_env(TASK)) as env:
        shots = []
        for number in range(count):
            move_at_random(env, 200 + number, 5 * number)
            shots.append(env.shot(SIZE, with_depth=True))
        return shots, env.view.pose, env.urdf()


def corrected(corrector, shot, frames=1):
    return [corrector.correct(shot.picture, shot.depth_m, shot.joints) for _ in range(frames)][-1]


def unlike_share(first, second):
    """Of the pixels, those whose colour is plainly another."""
    return (np.abs(first.astype(int) - second).max(-1) > 60).mean()
