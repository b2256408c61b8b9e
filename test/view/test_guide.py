import numpy as np
import pytest

from movie_ros import Corrector
from movie_ros.view.guide import guidance, panels
from scenes import LENS, reference, seen_after, slid_sideways, takes

HOME = takes(1, seed=1)[0]


def advised(frame, lens=LENS):
    corrector = Corrector(reference(lens=lens))
    return guidance(corrector.correct(frame), corrector.reference)


@pytest.mark.parametrize(
    ("turn", "words"),
    [
        ({"pan_deg": 8}, "pan it left by 8.0°."),
        ({"pan_deg": -8}, "pan it right by 8.0°."),
        ({"tilt_deg": 6}, "tilt it down by 6.0°."),
        ({"roll_deg": 25}, "roll it clockwise by 25.0°."),
        ({"zoom": 1.25}, "zoom out (or move it back) by 20%."),
    ],
)
def test_the_advice_is_the_way_back(turn, words):
    found = advised(seen_after(HOME, **turn)[0])
    assert (found.advice, found.within_tolerance) == (f"From behind the camera: {words}", False)


def test_a_turn_about_every_axis_is_given_in_degrees_and_without_a_lens_in_pixels():
    frame = seen_after(HOME, -9, 7, 130, 0.9)[0]
    found = advised(frame)
    assert [found.pan_deg, found.tilt_deg, found.roll_deg, found.zoom] == pytest.approx([-9, 7, 130, 0.9], abs=0.15)
    found = advised(frame, lens=None)
    assert (found.pan_deg, found.tilt_deg) == (None, None)
    assert "px, pan it right by" in found.advice


def test_only_a_camera_that_is_nearly_back_is_within_tolerance():
    frames = HOME, seen_after(HOME, 0.4)[0], seen_after(HOME, 1)[0], slid_sideways(HOME), np.zeros_like(HOME)
    found = [advised(frame) for frame in frames]
    assert [one.within_tolerance for one in found] == [True, True, False, False, False]
    assert "left its place" in found[3].advice
    assert "not in the picture" in found[4].advice


def test_the_overlay_is_grey_only_where_the_pictures_line_up():
    def tint(frame):
        corrector = Corrector(reference())
        overlay = np.hsplit(panels(frame, corrector.correct(frame), corrector), 3)[2].astype(int)
        return np.abs(overlay[..., 0] - overlay[..., 1]).mean()

    assert tint(HOME // 2) < 4 < 20 < tint(seen_after(HOME, 5)[0])
