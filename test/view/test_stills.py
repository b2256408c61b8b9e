"""What the corrector learns from footage of the robot at work."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from movie_ros import ConfigError, Corrector
from movie_ros.view.building import Sample, build_reference
from movie_ros.view.reference import load_reference, save_reference
from scenes import LENS, seen_after, takes

ARM_RGB = 255, 0, 255
PART_RGB = 0, 255, 0


def at_work(frame, arm_row):
    """An arm reaches in from the left, and a part lies at the left edge in some of the frames."""
    frame = frame.copy()
    if arm_row is not None:
        cv2.line(frame, (0, arm_row), (110, arm_row), ARM_RGB, 14)
        cv2.circle(frame, (14, 240 - arm_row), 7, PART_RGB, -1)
    return frame


def count(picture, rgb):
    return int((np.abs(picture[:, :40].astype(int) - rgb).max(2) < 20).sum())


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    frames = [at_work(frame, 30 + 12 * number) for number, frame in enumerate(takes(16))]
    samples = [Sample.of(frame, "work", number) for number, frame in enumerate(frames)]
    folder = tmp_path_factory.mktemp("stills") / "home"
    save_reference(build_reference(samples, LENS, at_work=True), folder)
    return folder


@pytest.mark.parametrize("arm_row", [54, 175])
def test_an_arm_that_a_turn_cuts_off_is_continued_and_no_part_is_invented(arm_row, home):
    truth = at_work(takes(1, seed=5)[0], arm_row)
    turned, _ = seen_after(truth, pan_deg=10)
    ours = Corrector(home).correct(turned).frame
    bare = Corrector(replace(load_reference(home), stills=None)).correct(turned).frame
    assert count(bare, ARM_RGB) == 0
    assert count(ours[arm_row - 8 : arm_row + 9], ARM_RGB) > 0.8 * count(truth, ARM_RGB)
    assert count(ours, PART_RGB) == 0 < count(truth, PART_RGB)
    assert np.array_equal(ours[20:-20, 80:], bare[20:-20, 80:])


def test_nothing_is_drawn_when_nothing_crosses_the_edge(home):
    turned, _ = seen_after(takes(1, seed=5)[0], pan_deg=10)
    assert count(Corrector(home).correct(turned).frame, ARM_RGB) == 0


def test_damaged_stills_are_refused(home, tmp_path):
    save_reference(load_reference(home), tmp_path / "home")
    assert np.array_equal(load_reference(tmp_path / "home").stills, load_reference(home).stills)
    (tmp_path / "home/stills.png").write_bytes(b"cut short")
    with pytest.raises(ConfigError, match=r"stills\.png does not match"):
        load_reference(tmp_path / "home")
