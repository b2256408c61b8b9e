"""The corrector on a drawn scene, where every answer is known."""

import subprocess
import sys
import threading
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from movie_lab.benchmark.view_accuracy import error_px
from movie_lab.benchmark.view_cases import reference_of_frames
from movie_ros import Corrector, FrameError
from movie_ros.view.geometry import resized
from movie_ros.view.reference import save_reference
from movie_ros.view.search import Search
from scenes import SIZE, middle_distance, reference, seen_after, slid_sideways, takes

HOME = takes(1, seed=1)[0]


def covered(picture):
    picture = picture.copy()
    picture[60:180, 40:200] = takes(1, scene=9)[0][:120, :160]
    return picture


@pytest.mark.parametrize(
    "change",
    [np.copy, covered, lambda picture: picture // 2, lambda picture: (picture * [1, 0.8, 0.5]).astype(np.uint8)],
    ids=["nothing", "occluder", "half the light", "white balance"],
)
def test_at_home_the_same_bytes_go_through(change):
    corrector = Corrector(reference())
    for frame in map(change, takes(3, seed=2)):
        before = frame.copy()
        found = corrector.correct(frame)
        assert (found.state, found.shift_px, found.pose) == ("home", 0, None)
        assert np.array_equal(found.frame, before)
        assert np.array_equal(found.homography, np.eye(3))


@settings(max_examples=15)
@given(pan=st.integers(-15, 15), tilt=st.integers(-15, 15), roll=st.integers(-180, 180), zoom=st.floats(0.7, 1.4))
def test_any_turn_is_undone_to_a_pixel_in_its_first_frame(pan, tilt, roll, zoom):
    frame, truth = seen_after(HOME, pan, tilt, roll, zoom)
    corrector = Corrector(reference())
    found = corrector.correct(frame)
    assert found.state in ("home", "corrected")
    assert error_px(found.homography, truth, SIZE) < 1
    assert middle_distance(found.frame, HOME) < 8
    assert corrector.correct(HOME).state == "home"


def test_the_shift_is_the_middles_mean_displacement_and_what_is_out_of_sight_comes_from_the_reference():
    frame = np.zeros_like(HOME)
    frame[:, :-32] = HOME[:, 32:]
    found = Corrector(reference_of_frames(takes())).correct(frame)
    assert found.shift_px == pytest.approx(32, abs=0.5)
    assert found.unseen_share == pytest.approx(0.1, abs=0.02)
    assert np.array_equal(found.frame[:, :30], reference().picture[:, :30])


def test_a_drifting_and_shaking_camera_is_followed():
    corrector, rng = Corrector(reference()), np.random.default_rng(0)
    for step, take in enumerate(takes(25, seed=3)):
        frame, truth = seen_after(take, *(0.4 * step + rng.normal(0, 0.7, 3)))
        assert error_px(corrector.correct(frame).homography, truth, SIZE) < 1


def test_a_camera_that_has_travelled_is_only_approximate():
    found = Corrector(reference()).correct(slid_sideways(HOME))
    assert found.state == "approximate"
    assert 6 < found.shift_px < 24


@pytest.mark.parametrize(
    "frame",
    [
        takes(1, scene=1)[0],
        HOME[:, ::-1],
        np.zeros_like(HOME),
        np.random.default_rng(0).normal(20, 3, HOME.shape).astype(np.uint8),
        np.random.default_rng(0).integers(256, size=HOME.shape, dtype=np.uint8),
    ],
    ids=["another room", "mirrored", "black", "covered lens", "noise"],
)
def test_any_other_picture_is_lost_and_passed_on_and_the_view_is_found_again(frame):
    corrector = Corrector(reference())
    corrector.correct(seen_after(HOME, 5)[0])
    found = corrector.correct(frame)
    assert (found.state, found.shift_px, found.homography) == ("lost", None, None)
    assert np.array_equal(found.frame, frame)
    assert corrector.correct(seen_after(HOME, -8, roll_deg=40)[0]).state == "corrected"


@pytest.mark.parametrize("shift_px", [20, 40, 60])
def test_a_move_along_a_tiled_wall_is_lost_and_not_guessed(shift_px):
    wall = np.tile(HOME[100:148, 100:148], (5, 14, 1))
    wide = np.ascontiguousarray(wall[:, :640])
    corrector = Corrector(reference_of_frames([np.ascontiguousarray(wide[:, :320])] * 3))
    found = corrector.correct(np.ascontiguousarray(wide[:, shift_px : shift_px + 320]))
    assert found.state == "lost"
    assert corrector.correct(np.ascontiguousarray(wide[:, :320])).state == "home"


@pytest.mark.parametrize("shift_px", [20, 40, 60])
def test_a_poster_on_a_tiled_wall_tells_the_tiles_apart(shift_px):
    wall = np.tile(HOME[100:148, 100:148], (5, 14, 1))
    wall[:, 150:230] = takes(1, scene=3)[0][:, :80]
    corrector = Corrector(reference_of_frames([np.ascontiguousarray(wall[:, :320])] * 3))
    found = corrector.correct(np.ascontiguousarray(wall[:, shift_px : shift_px + 320]))
    assert error_px(found.homography, np.array([[1, 0, shift_px], [0, 1, 0], [0, 0, 1.0]]), SIZE) < 1


@pytest.mark.parametrize("size", [(160, 120), (1280, 960)])
def test_a_frame_of_another_size_keeps_it(size):
    home = takes(1, size=size)[0]
    corrector = Corrector(reference())
    assert corrector.correct(home).frame is home
    found = corrector.correct(seen_after(home, 6, -4, 30)[0])
    assert found.frame.shape == home.shape
    assert middle_distance(found.frame, home) < 10
    corner = cv2.perspectiveTransform(np.array([[size]], float) - 0.5, corrector.correct(home).homography)
    assert corner.ravel().tolist() == pytest.approx([319.5, 239.5])


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (resized(HOME, (320, 180)), "320x180 and the reference 320x240, which has other proportions"),
        (resized(HOME, (16, 12)), "from 32 to 8192"),
        (HOME.astype(np.float32), r"float32 \(240, 320, 3\).*uint8 RGB"),
        (HOME[..., 0], r"\(240, 320\)"),
        (HOME.transpose(2, 0, 1), r"\(3, 240, 320\)"),
        (None, "NoneType"),
    ],
)
def test_a_frame_that_cannot_be_used_is_explained(frame, words):
    with pytest.raises(FrameError, match=words):
        Corrector(reference()).correct(frame)


def test_frames_do_not_wait_for_a_search_that_runs_beside_them(monkeypatch):
    release, find = threading.Event(), Search.find
    frame, truth = seen_after(HOME, 10, 5, 90)
    with closing(Corrector(reference(), wait=False)) as corrector:
        monkeypatch.setattr(Search, "find", lambda *arguments: release.wait() and find(*arguments))
        try:
            assert [corrector.correct(frame).state for _ in range(10)] == ["lost"] * 10
        finally:
            release.set()
        found = next(found for found in map(corrector.correct, [frame] * 5000) if found.state != "lost")
    assert error_px(found.homography, truth, SIZE) < 1


def test_it_runs_with_numpy_and_opencv_alone(tmp_path):
    save_reference(reference(), tmp_path / "home")
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "rclpy", "pydantic", "yaml", "PIL", "mujoco"]))
import cv2, movie_ros
frame = cv2.imread("{tmp_path}/home/picture.png")[::-1, ::-1, ::-1]
print(movie_ros.Corrector("{tmp_path}/home").correct(frame).state)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "corrected\n"
