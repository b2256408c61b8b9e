"""Camera positions are compared with MoVie's, in its coordinates."""

import numpy as np
import pytest

from movie_ros import ConfigError
from sim_bridge.shifts import parse_shift
from sim_bridge.shifts.base import Moment
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks.xarm.cell import RIG

TO_PAPER_M = np.array([1.5237, 0.3, 0.8729]) - RIG.training_view.look_at_m


def view(text, step=0, seed=0):
    return parse_shift(text).move(RIG.training_view, Moment(RIG, step, np.random.default_rng(seed), seed))


@pytest.mark.parametrize(
    ("shift", "step", "position_m", "fov_deg"),
    [
        ("none", 0, (2.1, 0.3, 1.4), 50),
        ("novel", 9, (2.05, 0.534, 1.4), 50),
        ("moving", 0, (1.99, 0.639, 1.4), 50),
        ("moving", 25, (2.1, 0.3, 1.7), 50),
        ("moving", 50, (1.99, -0.039, 1.4), 50),
        ("moving", 100, (1.99, 0.639, 1.4), 50),
        ("fov", 0, (2.1, 0.3, 1.4), 60),
        ("novel+fov", 0, (2.05, 0.534, 1.4), 60),
        ("pose: azimuth_deg=+24, fov_deg=55", 0, (2.05, 0.534, 1.4), 55),
        ("pose:elevation_deg=12.7,distance_scale=1.291e+0", 0, (2.1, 0.3, 1.7), 50),
    ],
)
def test_shifts_have_the_published_sizes(shift, step, position_m, fov_deg):
    seen = view(shift, step)
    assert seen.position_m + TO_PAPER_M == pytest.approx(position_m, abs=2e-3)
    assert seen.fov_deg == fov_deg
    assert seen.position_m - seen.distance_m * seen.rotation[:, 2] == pytest.approx(RIG.training_view.look_at_m)


def test_shaking_mostly_hits_its_7_cm_limit():
    offsets_m = np.array([view("shaking", seed=seed).position_m for seed in range(500)]) - view("none").position_m
    assert np.abs(offsets_m).max() == pytest.approx(0.07)
    assert offsets_m.std() == pytest.approx(0.067, abs=0.002)


def test_pan_turns_right_tilt_up_and_roll_anticlockwise():
    right, up, _ = view("none").rotation.T
    sin = np.sin(np.radians(10))
    assert -view("pose:pan_deg=10").rotation[:, 2] @ right == pytest.approx(sin)
    assert -view("pose:tilt_deg=10").rotation[:, 2] @ up == pytest.approx(sin)
    assert view("pose:roll_deg=10").rotation[:, 0] @ up == pytest.approx(sin)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shakeing", "Did you mean 'shaking'.*none, novel, moving"),
        ("", "Unknown shift"),
        ("pose:azimuth=3", "Did you mean 'azimuth_deg'"),
        ("pose:roll_deg=nan", "roll_deg"),
        ("pose:roll_deg=1,5", "Expected name=value, got '5'"),
        ("pose:roll_deg=1,roll_deg=2", "twice"),
        ("pose:distance_scale=0", "distance_scale"),
    ],
)
def test_a_bad_shift_says_what_would_work(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_shift(text)


def test_a_schedule_holds_each_shift_until_the_next():
    schedule = Schedule("fov", ["4:none", "2:pose:roll_deg=5"], 6)
    assert [schedule.at(episode).name for episode in range(6)] == ["fov"] * 2 + ["pose:roll_deg=5"] * 2 + ["none"] * 2


@pytest.mark.parametrize("changes", [["novel"], ["-1:novel"], ["6:novel"], ["1:fov", "1:novel"], ["1:"]])
def test_a_bad_schedule_is_refused(changes):
    with pytest.raises(ConfigError):
        Schedule("none", changes, 6)
