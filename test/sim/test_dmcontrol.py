"""The tasks are compared with dm_control's own loop, and the cameras with positions worked out from MoVie's code."""

from contextlib import closing

import numpy as np
import pytest
from dm_control import suite

from movie_lab.papers.figures import SUITE_TASKS
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env


@pytest.mark.parametrize("task", SUITE_TASKS)
def test_physics_and_rewards_are_the_suites_own(task):
    with closing(make_env(task)) as env:
        env.reset(4)
        start_seed = np.random.default_rng(4).spawn(4)[0].integers(2**32, size=4)
        original = suite.load(*env.name_in_suite, task_kwargs={"random": np.random.RandomState(start_seed)})
        original.reset()
        for action in np.random.default_rng(0).uniform(-1, 1, (40, env.action_spec.size)).astype(np.float32):
            assert env.step(action).reward == pytest.approx(
                sum(original.step(action).reward for _ in range(env.action_repeat))
            )
        np.testing.assert_array_equal(env.data.qpos, original.physics.data.qpos)
        assert env.episode_steps * env.action_repeat == 1000

        camera = original.physics.data.ptr.camera(0)
        assert env.view.position_m == pytest.approx(camera.xpos, abs=1e-6)
        assert env.view.rotation.ravel() == pytest.approx(camera.xmat, abs=1e-6)


@pytest.mark.parametrize(
    ("task", "shift", "step", "position_m"),
    [
        ("cheetah-run", "novel", 0, (0.86, -2.77, 0.77)),
        ("walker-walk", "novel", 0, (0.52, -1.62, 1.62)),
        ("cup-catch", "novel", 0, (0.251, -0.772, 0.99)),
        ("pendulum-swingup", "novel", 0, (0.325, -1.0, 2.268)),
        ("reacher-easy", "novel", 0, (0.148, -0.048, 0.734)),
        ("finger-spin", "moving", 25, (-0.251, -0.772, 0.99)),
        ("finger-spin", "moving", 50, (0.251, -0.772, 0.99)),
        ("reacher-easy", "moving", 25, (0.148, -0.048, 0.734)),
    ],
)
def test_shifts_have_the_published_sizes(task, shift, step, position_m):
    with closing(make_env(task, shift)) as env:
        for _ in range(step):
            env.step(None)
        assert env.view.position_m - env.rig.pivot_m == pytest.approx(position_m, abs=0.012)


def test_the_reachers_camera_leans_by_the_shortest_turn():
    with closing(make_env("reacher-easy", "novel")) as env:
        turn = env.view.rotation @ env.rig.training_view.rotation.T
    assert np.degrees(np.arccos((turn.trace() - 1) / 2)) == pytest.approx(12)


def test_shaking_moves_the_camera_without_turning_it():
    with closing(make_env("cup-catch")) as env:
        env.shift, offsets_m = parse_shift("shaking"), []
        for _ in range(300):
            env.step(None)
            offsets_m.append(env.view.position_m - env.rig.training_view.position_m)
            assert env.view.rotation == pytest.approx(env.rig.training_view.rotation)
    assert (np.std(offsets_m), np.abs(offsets_m).max()) == pytest.approx((0.029, 0.07), abs=0.002)
