from contextlib import closing

import numpy as np
import pytest

from movie_lab.teachers.recipes import teacher_of
from movie_ros import ConfigError
from sim_bridge.tasks import make_env


@pytest.fixture(scope="module")
def door():
    with closing(make_env("adroit-door")) as env:
        yield env


@pytest.mark.parametrize(
    ("task", "actions", "steps", "joint", "short", "enough"),
    [("adroit-door", 28, 100, "door_hinge", 0.97, 1.03), ("adroit-hammer", 26, 125, "nail_dir", 0.068, 0.074)],
)
def test_sizes_and_success_are_the_papers(task, actions, steps, joint, short, enough):
    with closing(make_env(task)) as env:
        assert (env.action_spec.size, env.episode_steps, env.action_spec.period_s) == (actions, steps, 0.02)
        for position in (short, enough):
            env.reset(0)
            env.data.joint(joint).qpos[:] = position
            assert env.step(None).success == (position == enough)


def test_the_pen_succeeds_when_gymnasium_robotics_says_so():
    with closing(make_env("adroit-pen")) as env:
        verdicts = []
        for tilt_rad in np.linspace(0, 0.6, 7):
            env.reset(0)
            env.model.body("target").quat[:] = np.cos(0.785 + tilt_rad / 2), 0, np.sin(0.785 + tilt_rad / 2), 0
            verdicts.append(env.step(None).success)
            pen, goal = env.teacher_state()[33:39].reshape(2, 3)
            assert verdicts[-1] == (pen @ goal > 0.95)
            np.testing.assert_allclose(env.robot_state()[-3:], goal, atol=0.01)
        assert verdicts[0] > verdicts[-1]


def test_the_forearm_goes_where_the_action_says_in_its_units(door):
    door.reset(0)
    targets = np.zeros(28)
    targets[3] = 0.5  # a roll, which gravity hardly loads
    for _ in range(60):
        door.step(door.action_spec.scaled(targets))
    assert door.robot_state()[3] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("stop", [None, np.full(28, np.nan, np.float32)])
def test_a_stop_holds_the_last_target_and_not_mid_range(door, stop):
    door.reset(0)
    for _ in range(15):
        door.step(stop)
    assert np.abs(door.robot_state()[:28]).max() < 0.15
    target = np.full(28, 0.1, np.float32)
    door.step(target)
    np.testing.assert_array_equal(door.step(stop).applied, target)


def test_the_camera_is_where_movie_has_it(door):
    assert door.rig.training_view.position_m == pytest.approx([-0.8, -0.8, 0.8], abs=0.003)


def test_a_teacher_file_is_checked_and_followed(door, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "teacher.npz"
    arrays = {"in_shift": np.ones(39), "in_scale": np.full(39, 2), "out_shift": np.full(28, 0.1)}
    arrays |= {"out_scale": np.full(28, 0.5), "w0": np.eye(8, 39), "w1": np.eye(8), "w2": np.ones((28, 8))}
    arrays |= {"b0": np.zeros(8), "b1": np.zeros(8), "b2": np.zeros(28)}
    np.savez(path, **arrays)
    state = 1 + 0.2 * rng.standard_normal(39).astype(np.float32)
    expected = 0.1 + 0.5 * np.tanh(np.tanh((state[:8] - 1) / 2)).sum()
    assert teacher_of("adroit-door", door, path)(state) == pytest.approx(np.full(28, expected), abs=1e-5)
    np.savez(path, **arrays | {"w2": np.ones((26, 8))})
    with pytest.raises(ConfigError, match=r"teacher\.npz: w2 has shape \(26, 8\)"):
        teacher_of("adroit-door", door, path)
