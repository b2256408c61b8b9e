"""Pictures that are not those of training."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.camera.decoding import decode_compressed, mended
from movie_ros.camera.intake import Intake
from movie_ros.camera.picture_check import LOOKS, PictureCheck, read_training_picture
from movie_ros.camera.settings import CameraSettings
from movie_ros.core.specs import ObservationSpec
from movie_ros.model.catalog import VIEW_FILE, shipped_models
from support import PERIOD_NS, teacher_episodes

VIEWS = {task: read_training_picture(folder / VIEW_FILE) for task, folder in shipped_models().items()}
DOOR = VIEWS["adroit-door"]


def finding(training, frames):
    check = PictureCheck(training)
    for frame in frames:
        check.look(np.ascontiguousarray(frame))
    return check.finding


def through_grey_jpeg(picture):
    """As compressed_image_transport sends any encoding that is not RGB or BGR."""
    content = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))[1].tobytes()
    return decode_compressed(content, "bayer_rggb8; jpeg compressed mono8")


@pytest.mark.parametrize(
    ("spoil", "words", "remedy"),
    [
        (lambda picture: picture[:, ::-1], "camera.mirror to left_right", {"mirror": "left_right"}),
        (lambda picture: picture[::-1], "camera.mirror to top_bottom", {"mirror": "top_bottom"}),
        (lambda picture: picture[..., ::-1], "camera.swap_red_blue", {"swap_red_blue": True}),
        (through_grey_jpeg, "is grey", None),
        (lambda picture: (picture * [1, 0.8, 0.55]).astype(np.uint8), "camera.white_balance_k", None),
    ],
)
def test_a_fault_is_named_with_the_setting_that_mends_it(spoil, words, remedy):
    spoilt = np.ascontiguousarray(spoil(DOOR))
    assert words in finding(DOOR, [spoilt] * LOOKS)
    assert finding(DOOR, [DOOR] * LOOKS + [spoilt] * (LOOKS - 1)) is None
    assert finding(DOOR, [spoilt] * LOOKS + [DOOR] * LOOKS) is None
    if remedy:
        assert np.array_equal(mended(spoilt, CameraSettings(source="/image", **remedy)), DOOR)


@pytest.mark.parametrize("shift", ["none", "pose:azimuth_deg=-40", "pose:roll_deg=180", "clutter", "daylight"])
def test_a_moving_robot_and_a_moved_camera_are_no_fault_of_the_picture(shift):
    frames = [frame for one in teacher_episodes("xarm-reach", shift, [200, 201]) for frame in one.images[::7]]
    assert {finding(VIEWS["xarm-reach"], [frame] * LOOKS) for frame in frames} == {None}


def test_no_shipped_view_is_blank_even_in_half_the_light():
    assert not [task for task, view in VIEWS.items() if PictureCheck(view).is_blank(view // 2)]
    assert not [task for task, view in VIEWS.items() if PictureCheck(None).is_blank(view // 2)]


@given(level=st.integers(0, 255), noise=st.integers(0, 60), glow=st.integers(0, 30), known=st.booleans())
def test_a_covered_lens_gives_no_frames_however_noisy(level, noise, glow, known):
    rng = np.random.default_rng(level)
    covered = level + np.linspace(0, glow, 84)[:, None, None] + rng.normal(0, noise, (84, 84, 3))
    settings, observation = CameraSettings(source="/image", skip_frames=0), ObservationSpec(height_px=84, width_px=84)
    intake = Intake(settings, observation, PERIOD_NS, check=PictureCheck(DOOR if known else None))
    assert intake.offer(lambda: covered.clip(0, 255).astype(np.uint8), None, 10**12) is None
    assert "lens may be covered" in intake.last_drop
    assert intake.offer(lambda: DOOR, None, 10**12 + PERIOD_NS)
