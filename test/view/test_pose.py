"""The corrector in 3D, on MuJoCo's pictures."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cells import cell_reference, corrected, filmed, unlike_share
from movie_ros import Corrector
from movie_ros.camera.correcting import CropCorrector
from movie_ros.view.corrector import Correction
from movie_ros.view.guide import guidance
from movie_ros.view.spatial.pinhole import pose_of, rotation_of, separation
from scenes import takes
from sim_bridge.shifts import DEMO_KNOCK

FAR = "pose:azimuth_deg=-50,elevation_deg=15,roll_deg=170,distance_scale=1.2"
SENSORS = "rgbd", "depth", "urdf"


@pytest.mark.parametrize("sensor", SENSORS)
def test_at_home_the_very_frame_goes_through(sensor):
    shot, _, _ = filmed("none")
    correction = corrected(Corrector(cell_reference(sensor)), shot, 6)
    assert (correction.state, correction.warning, correction.outlook.concern) == ("home", None, None)
    assert correction.frame is shot.picture
    assert np.array_equal(correction.pose, np.eye(4))


@pytest.mark.parametrize("shift", [DEMO_KNOCK, FAR, "fov"])
@pytest.mark.parametrize("sensor", SENSORS)
def test_one_frame_gives_the_pose_and_the_training_view(sensor, shift):
    shot, truth, at_home = filmed(shift)
    correction = corrected(Corrector(cell_reference(sensor)), shot)
    angle_deg, distance_m = separation(correction.pose, truth)
    assert correction.state == "corrected"
    assert angle_deg < 1.5
    assert distance_m < (0.04 if shift == "fov" else 0.025)  # a zoom looks much like a step back
    assert correction.zoom == pytest.approx(0.808 if shift == "fov" else 1, abs=0.02)  # tan 25° / tan 30°
    assert unlike_share(correction.frame, at_home) < 0.04 < unlike_share(shot.picture, at_home) / 2


@pytest.mark.parametrize("sensor", ["rgbd", "urdf"])
def test_the_cube_stands_where_the_training_camera_sees_it(sensor):
    """Laid flat on the bench, as a warp would leave it, it overlaps its true place by half."""
    shot, _, at_home = filmed(FAR, steps=0)
    picture = corrected(Corrector(cell_reference(sensor)), shot, 3).frame
    ours, true = (one[..., 1].astype(int) - one[..., 0] > 50 for one in (picture, at_home))
    assert (ours & true).sum() / (ours | true).sum() > 0.7


@pytest.mark.parametrize("scale", [1, 2])
def test_from_far_round_the_arm_is_shaded_as_from_home(scale):
    """As the moved camera sees it, the arm is over 15 levels off."""
    shot, _, at_home = filmed(FAR, size=(168 * scale,) * 2)
    picture = corrected(Corrector(cell_reference("rgbd")), shot, 3).frame
    white = cv2.erode((at_home.min(-1) > 165).astype(np.uint8), np.ones((3, 3))) > 0
    assert np.abs(picture.astype(int) - at_home)[white].mean() < 8


@pytest.mark.parametrize("sensor", SENSORS)
def test_another_scene_noise_and_a_covered_lens_are_lost(sensor):
    shot, _, _ = filmed("none")
    noise = np.random.default_rng(0).integers(256, size=shot.picture.shape, dtype=np.uint8)
    flat_m = np.ones_like(shot.depth_m)
    for picture in (takes(1, size=(168, 168))[0], noise, np.zeros_like(noise)):
        correction = Corrector(cell_reference(sensor)).correct(picture, flat_m, shot.joints)
        assert (correction.state, correction.pose, correction.homography) == ("lost", None, None)
        assert correction.frame is picture


def test_without_waiting_frames_are_lost_until_the_search_ends():
    shot, truth, _ = filmed(FAR)
    corrector = Corrector(cell_reference("rgbd"), wait=False)
    assert corrected(corrector, shot).state == "lost"
    deadline_s = time.monotonic() + 120
    while (correction := corrected(corrector, shot)).state == "lost":
        assert time.monotonic() < deadline_s
        time.sleep(0.05)
    corrector.close()
    assert separation(correction.pose, truth)[0] < 1.5


def test_a_wider_and_larger_camera_is_corrected_where_the_reference_looks():
    shot, truth, at_home = filmed("novel", size=(448, 336))
    correction = corrected(CropCorrector(cell_reference("rgbd")), shot)
    assert separation(correction.pose, truth)[0] < 1
    assert correction.frame.shape == shot.picture.shape
    assert unlike_share(correction.frame[:, 56:-56], at_home[:, 56:-56]) < 0.03


@pytest.mark.parametrize("sensor", ["rgbd", "urdf"])
@pytest.mark.parametrize(
    ("scene", "change"),
    [
        ({"shift": "none", "base_m": (0.0, 0.05)}, "base_moved"),
        ({"shift": "clutter"}, "scene_changed"),
        ({"shift": "light_color_hard"}, "scene_changed"),
        ({"shift": "occluder", "steps": int(np.random.default_rng([100, 3]).integers(20)) + 9}, "occluded"),
    ],
)
def test_what_else_has_changed_is_not_called_a_moved_camera(scene, change, sensor):
    correction = corrected(Corrector(cell_reference(sensor)), filmed(**scene)[0], 6)
    assert (correction.state, correction.outlook.change) == ("home", change)
    assert correction.outlook.concern
    assert correction.outlook.usable == (change == "scene_changed")
    assert (correction.outlook.hidden_share > 0.2) == (change == "occluded")


def test_a_work_area_that_is_out_of_sight_is_measured_and_is_a_concern():
    near, far = (
        corrected(Corrector(cell_reference("rgbd")), filmed(f"pose:pan_deg={pan}")[0]).outlook for pan in (-5, -22)
    )
    assert (near.concern, near.usable) == (None, True)
    assert near.out_of_sight_share < 0.05 < 0.3 < far.out_of_sight_share < 0.6
    assert "out of the camera's sight" in far.concern
    assert not far.usable


def unaligned(depth_m):
    """As a RealSense's own depth, whose lens is wider."""
    return cv2.warpAffine(depth_m, np.array([[0.72, 0, 27], [0, 0.72, 24]]), (168, 168), flags=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda depth_m: None, "depth is missing"),
        (np.zeros_like, "depth is missing"),
        (lambda depth_m: depth_m * np.nan, "depth is missing"),
        (lambda depth_m: (1000 * depth_m).astype(np.uint16), "wrong unit"),
        (lambda depth_m: depth_m / 1000, "wrong unit"),
        (lambda depth_m: depth_m[:100], "not aligned"),
        (unaligned, "not aligned"),
        (lambda depth_m: "deep", "must be an array"),
    ],
)
def test_bad_depth_is_named_and_the_arm_serves_instead(spoil, words):
    shot, truth, _ = filmed("novel")
    correction = corrected(Corrector(cell_reference("rgbd")), replace(shot, depth_m=spoil(shot.depth_m)), 7)
    assert words in correction.warning
    assert correction.state == "corrected"
    assert separation(correction.pose, truth)[0] < 1.5


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda joints: None, "joints are missing"),
        (lambda joints: {f"panda_{name}": value for name, value in joints.items()}, "it has joint1"),
        (lambda joints: list(joints.values())[:3], "3 numbers"),
        (lambda joints: [0.0] * 12, "12 joints came"),
        (lambda joints: np.degrees(list(joints.values())), "in radians"),
        (lambda joints: {**joints, "joint2": float("nan")}, "not a finite number"),
        (lambda joints: {**joints, "joint1": joints["joint1"] + 0.5, "joint4": joints["joint4"] + 1}, "another shape"),
    ],
)
def test_joints_that_do_not_fit_are_named_and_depth_serves_instead(spoil, words):
    shot, _, _ = filmed("none")
    corrector = Corrector(cell_reference("rgbd"))
    assert words in corrected(corrector, replace(shot, joints=spoil(shot.joints)), 13).warning
    shot, truth, _ = filmed("novel")
    assert separation(corrected(corrector, replace(shot, joints=spoil(shot.joints)), 3).pose, truth)[0] < 1.5


def test_with_neither_it_warps_as_from_pictures_alone_and_the_grippers_joints_may_be_left_out():
    shot, _, _ = filmed("pose:roll_deg=30")
    correction = Corrector(cell_reference("urdf")).correct(shot.picture)
    assert (correction.state, correction.pose) == ("corrected", None)
    assert "joints are missing" in correction.warning
    correction = Corrector(cell_reference("urdf")).correct(shot.picture, joints=list(shot.joints.values())[:7])
    assert (correction.warning, guidance(correction, cell_reference("urdf")).roll_deg) == (
        None,
        pytest.approx(30, 0.03),
    )


STEPS = {
    "roll it clockwise": lambda by: pose_of(rotation_of((0, 0, np.radians(by)))),
    "roll it anticlockwise": lambda by: pose_of(rotation_of((0, 0, -np.radians(by)))),
    "tilt it up": lambda by: pose_of(rotation_of((np.radians(by), 0, 0))),
    "tilt it down": lambda by: pose_of(rotation_of((-np.radians(by), 0, 0))),
    "pan it right": lambda by: pose_of(rotation_of((0, np.radians(by), 0))),
    "pan it left": lambda by: pose_of(rotation_of((0, -np.radians(by), 0))),
    **{
        f"move it {way}": lambda by, axis=axis: pose_of(None, by / 100 * axis)
        for way, axis in zip(("right", "down", "forward", "left", "up", "back"), [*np.eye(3), *-np.eye(3)], strict=True)
    },
}
SIX_AXES = st.tuples(*[st.floats(-0.8, 0.8)] * 2, st.floats(-3, 3), *[st.floats(-0.5, 0.5)] * 3)


@given(SIX_AXES)
def test_following_the_guide_puts_the_camera_back_on_all_six_axes(move):
    pose = pose_of(rotation_of((*move[:2], 0)) @ rotation_of((0, 0, move[2])), move[3:])
    guide = guidance(Correction(None, "corrected", 50.0, np.eye(3), pose, motion=np.eye(3)), cell_reference("rgbd"))
    assert (guide.right_cm, guide.up_cm, guide.forward_cm) == pytest.approx(
        np.multiply(move[3:], (100, -100, 100)), abs=0.01
    )
    for step in guide.advice.partition(": ")[2].split(", ") if ": " in guide.advice else []:
        words, _, amount = step.partition(" by ")
        pose = pose @ STEPS[words](float(amount.rstrip("°cm .")))
    angle_deg, distance_m = separation(pose, np.eye(4))
    assert angle_deg < 0.6
    assert distance_m < 0.012
