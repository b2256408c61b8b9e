"""References that are made with a wrong hand-eye calibration."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from movie_ros.view.building_3d import Robot, with_workcell
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of
from movie_ros.view.spatial.surveying import Take, survey
from sim_bridge.references import record_reference, training_samples
from sim_bridge.tasks import make_env

ERROR_DEG = 3.0
ERROR_M = 0.03


def calibration_error(seed: int) -> Pose:
    """In the camera's frame, about and along random directions."""
    axis, way = (vector / np.linalg.norm(vector) for vector in np.random.default_rng(seed).normal(size=(2, 3)))
    return pose_of(rotation_of(np.radians(ERROR_DEG) * axis), ERROR_M * way)


def miscalibrated_reference(task: str, sensor: str, seed: int, *, mended: bool) -> Reference:
    """`mended` gives the wrong pose as `--camera-pose` does. Otherwise the footage is not allowed to refine it."""
    reference = record_reference(task, sensor=sensor)
    cell = reference.workcell
    assert cell
    assert cell.arm
    with closing(make_env(task)) as env:
        samples = training_samples(env, task, 0, sensor)
    wrong = cell.home.at(cell.home.pose @ calibration_error(seed))
    if mended:
        return with_workcell(reference, samples, Robot(cell.arm, wrong.pose))
    takes = [Take(sample.picture, sample.nearness, sample.joints) for sample in samples]
    return replace(reference, workcell=survey(takes, wrong, cell.arm))
