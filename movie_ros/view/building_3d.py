"""Adds the cell in 3D to a reference, from footage that has depth or the arm's joints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.view.building import Sample
from movie_ros.view.geometry import at_most, resized, shrunk, size_of
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.arm import Arm
from movie_ros.view.spatial.calibrating import calibrated
from movie_ros.view.spatial.fitting import LEAST_USUAL_SHARE
from movie_ros.view.spatial.inputs import ALIGNED_FROM_CONTRAST, UNALIGNED, alignment
from movie_ros.view.spatial.pinhole import Camera, Pose, separation
from movie_ros.view.spatial.surveying import Take, survey
from movie_ros.view.spatial.workcell import MEASURED_PX

LEAST_OF_ARM_IN_SIGHT = 0.1
TOLD_FROM_DEG = 1.0
TOLD_FROM_M = 0.01
POOR_FIT = (
    "Only {share:.0%} of the URDF's outline is on the arm in the footage, so the correction will be rough. Check the "
    "URDF, its tool and any camera pose, and give the arm a background of another colour."
)


@dataclass(frozen=True)
class Robot:
    """What a user knows of the arm and of the camera's place."""

    arm: Arm
    camera_pose: Pose | None = None  # a hand-eye calibration: the optical frame in the arm's base
    surface_height_m: float = 0.0


def with_workcell(
    reference: Reference,
    samples: Sequence[Sample],
    robot: Robot | None,
    note: Callable[[str], None] = lambda text: None,
) -> Reference:
    """It uses depth if the samples have it, and the joints if there is a `robot`."""
    if reference.lens is None:
        raise ConfigError("A reference in 3D needs the camera's lens. Give --lens or --vertical-fov-deg.")
    home = Camera(np.eye(4), reference.lens, reference.size).resized(at_most(reference.size, MEASURED_PX))
    takes = [_take(sample, reference, robot) for sample in samples]
    alignments = [alignment(shrunk(one.picture, home.size), one.nearness) for one in takes if one.nearness is not None]
    if any(alignments) and median(filter(None, alignments)) < ALIGNED_FROM_CONTRAST:
        raise ConfigError(f"{samples[0].file}: {UNALIGNED}")
    if robot is None:
        cell = survey(takes, home, None)
    else:
        _require_in_sight(home, robot, takes[0])
        home = calibrated(takes, home, robot.arm, robot.camera_pose)
        if robot.camera_pose is not None:
            angle_deg, distance_m = separation(home.pose, robot.camera_pose)
            if angle_deg > TOLD_FROM_DEG or distance_m > TOLD_FROM_M:
                note(f"The footage puts the camera {angle_deg:.1f}° and {100 * distance_m:.1f} cm from the given pose.")
        cell = survey(takes, home, robot.arm, robot.surface_height_m, at_work=reference.stills is not None)
        if not cell.arm_fits:
            note(POOR_FIT.format(share=cell.usual_shares[1]))
    if max(cell.usual_shares[:2]) < LEAST_USUAL_SHARE:
        raise ConfigError("Neither steady edges nor the arm's outline show in the footage, so it cannot give a pose.")
    return replace(reference, workcell=cell)


def _require_in_sight(camera: Camera, robot: Robot, take: Take) -> None:
    if robot.camera_pose is None:
        return
    pixels, _ = camera.at(robot.camera_pose).project(robot.arm.posed(take.joints or {}).points_m)
    if camera.inside(pixels).mean() < LEAST_OF_ARM_IN_SIGHT:
        raise ConfigError(
            "A camera at the given pose would not see the arm. Give its optical frame (x right, y down, z forward) in "
            "the arm's base, not its link or the inverse. Or leave the pose out, to have it found from the footage."
        )


def _take(sample: Sample, reference: Reference, robot: Robot | None) -> Take:
    picture = resized(sample.picture, size_of(reference.picture))
    if robot is None:
        return Take(picture, sample.nearness, None)
    if sample.joints is None:
        raise ConfigError(f"Frame {sample.number} of {sample.file} has no joints, which a URDF needs.")
    try:
        return Take(picture, sample.nearness, robot.arm.positions(sample.joints))
    except FrameError as error:
        raise ConfigError(f"Frame {sample.number} of {sample.file}: {error}") from None
