"""A sample of what `bench view` measures in full."""

import numpy as np
import pytest

from movie_lab.benchmark import pose_real
from movie_lab.benchmark.view_accuracy import Tally, colour_distance
from movie_lab.benchmark.view_cases import CASES, frames_of, reference_of_frames, still_clip, strangers
from movie_ros import Corrector
from movie_ros.view.spatial.pinhole import separation
from scenes import footage


@pytest.fixture(scope="module")
def clips():
    return [still_clip(name, frames_of(footage() / f"{name}.mp4")) for name in ("rooms/0/left", "rooms/2/right")]


def figures_of(clips, case):
    tally, rng = Tally(), np.random.default_rng(100)
    for clip in clips:
        tally.run(Corrector(clip.reference), CASES[case][0](clip, rng))
    return tally.figures()


@pytest.mark.parametrize("case", ["still", "half the light", "occluder"])
def test_a_still_camera_is_never_called_moved(clips, case):
    figures = figures_of(clips, case)
    assert (figures["home"], figures["touched"]) == (figures["frames"], 0)


@pytest.mark.parametrize("case", ["knocked", "drifting", "shaking"])
def test_a_turn_is_undone_to_a_pixel(clips, case):
    figures = figures_of(clips, case)
    assert figures["wrong"] == 0
    assert figures["p95_px"] <= 1


def test_another_room_a_covered_lens_and_noise_are_lost(clips):
    corrector = Corrector(clips[0].reference)
    for frames in strangers(clips[0], clips, np.random.default_rng(100)).values():
        assert {corrector.correct(frame).state for frame in frames} == {"lost"}


def test_the_camera_that_really_was_bumped():
    def episode(number):
        return frames_of(footage() / f"lab/{number:04}/scene.mp4")

    training = [frame for number in (6, 7, 8, 9) for frame in episode(number)]
    corrector = Corrector(reference_of_frames(training))
    assert max(corrector.correct(frame).shift_px for frame in episode(10)) < 5
    bumped = episode(13)
    found = [corrector.correct(frame) for frame in bumped]
    assert all(28 < one.shift_px < 36 for one in found)
    corrected = [one.frame for one in found]
    assert colour_distance(corrected[::8], training) < 0.6 * colour_distance(bumped[::8], training)


def test_a_stereo_pairs_other_eye_is_approximate():
    left, right = (frames_of(*(footage() / "kuka_stereo").glob(f"{side}_img_*.jpg")) for side in ("left", "right"))
    corrector = Corrector(reference_of_frames(left))
    assert {corrector.correct(frame).state for frame in right} == {"approximate"}


def test_moves_that_are_rerendered_from_real_depth_are_found_to_a_degree_and_a_centimetre():
    reference = pose_real.real_reference(footage(), pose_real.REFERENCE_FRAMES)
    for shot, truth in pose_real.real_moves(footage(), reference.lens, 100, 1):
        correction = Corrector(reference).correct(shot.picture, shot.depth_m)
        assert correction.warning is None
        assert np.less(separation(correction.pose, truth), (1, 0.01)).all()


def test_the_real_arm_gives_the_cameras_pose_that_roboreg_found():
    figures = pose_real.calibration_figures(footage(), pose_real.simulated_xarm())
    assert max(figures["deg"], figures["cm"]) < 3
