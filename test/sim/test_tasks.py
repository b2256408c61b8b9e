from contextlib import closing

import mujoco
import numpy as np
import pytest

from movie_lab.teachers.recipes import teacher_of
from movie_ros import ConfigError
from movie_ros.core.environment import episode_seed
from movie_ros.core.rollout import DelayLine
from sim_bridge.shifts import SHIFTS, parse_shift
from sim_bridge.tasks import TASKS, is_installed, make_env

XARM_TASKS = [task for task in TASKS if task.startswith("xarm")]


@pytest.fixture(scope="module", params=[task for task in TASKS if not task.startswith(("robosuite", "metaworld"))])
def any_env(request):
    with closing(make_env(request.param)) as env:
        yield env


@pytest.fixture
def env():
    with closing(make_env("xarm-reach")) as env:
        yield env


def frame_after_moving(env, shift, seed):
    env.shift = parse_shift(shift)
    env.reset(seed)
    for _ in range(20):
        env.step(np.linspace(0.3, 0.1, env.action_spec.size, dtype=np.float32))
    return env.frame()


@pytest.mark.parametrize("shift", [*SHIFTS, "pose:roll_deg=5"])
def test_a_seed_fixes_the_picture_and_a_shift_changes_it(any_env, shift):
    frame = frame_after_moving(any_env, shift, 7)
    assert (frame.shape, frame.dtype) == ((84, 84, 3), np.uint8)
    np.testing.assert_array_equal(frame, frame_after_moving(any_env, shift, 7))
    unshifted = frame_after_moving(any_env, "none", 7)
    sees_sky = any_env.depth_m().max() > 12
    assert np.array_equal(frame, unshifted) == (shift == "none" or (shift == "background_video_easy" and not sees_sky))


def test_another_seed_draws_another_scene_and_not_only_other_noise(any_env):
    frames = []
    for seed in (7, 8):
        any_env.shift = parse_shift("none")
        any_env.reset(seed)
        frames.append(any_env.frame().astype(int))
    noisy_twin = any_env.frame()
    assert np.abs(frames[1] - noisy_twin).max() < 30 < np.abs(frames[1] - frames[0]).max()


@pytest.mark.skipif(is_installed("robosuite-lift"), reason="the extra is installed")
def test_a_task_without_its_simulator_names_the_extra():
    with pytest.raises(ConfigError, match=r"\[sim,robosuite\]"):
        make_env("robosuite-lift")


def test_a_snapshot_brings_back_the_scene(any_env):
    frame_after_moving(any_env, "none", 1)
    snapshot = any_env.snapshot()
    any_env.restore(snapshot)
    depth_m, state = any_env.depth_m().copy(), any_env.scene_state()
    any_env.reset(2)
    assert not np.allclose(any_env.scene_state(), state, atol=0.01)
    any_env.restore(snapshot)
    np.testing.assert_array_equal(any_env.depth_m(), depth_m)
    np.testing.assert_allclose(any_env.scene_state(), state, atol=1e-4)


def test_the_robots_state_says_nothing_of_the_objects(any_env):
    if not any_env.reports_success:  # DMControl gives none at all
        assert any_env.robot_state().size == 0
        return
    any_env.reset(3)
    sensed, snapshot = any_env.robot_state(), any_env.snapshot()
    robot_joints = 9 if any_env.action_spec.stop == "zero" else any_env.action_spec.size
    first_object = len(snapshot) - any_env.model.nq + robot_joints
    snapshot[:2] += 0.1
    snapshot[first_object:] += 0.1
    any_env.restore(snapshot)
    np.testing.assert_allclose(any_env.robot_state(), sensed, atol=0.01)


@pytest.mark.parametrize("task", XARM_TASKS)
def test_the_teacher_solves_what_standing_still_does_not(task):
    with closing(make_env(task)) as env:
        for seed in range(6):
            for actor, solves in ((teacher_of(task, env), True), (lambda _: None, False)):
                env.reset(seed)
                delay = DelayLine(seed, env.delay_range_steps)
                outcomes = [env.step(delay.exchange(actor(env.teacher_state()))) for _ in range(env.episode_steps)]
                assert outcomes[-1].success == solves


@pytest.mark.parametrize("task", [*XARM_TASKS, "adroit-door", "adroit-hammer"])
def test_no_episode_starts_solved(task):
    with closing(make_env(task)) as env:
        for seed in range(200):
            env.reset(seed)
            assert not env.step(None).success


@pytest.mark.parametrize(("distance_m", "solved"), [(0.049, True), (0.051, False)])
def test_push_succeeds_within_5_cm(distance_m, solved):
    with closing(make_env("xarm-push")) as env:
        env.data.joint("cube").qpos[:2] = env.goal_m + np.array([0, distance_m])
        assert env.step(None).success == solved


def test_zero_joints_put_the_flange_where_the_datasheet_does(env):
    env.data.qpos[:7] = 0
    mujoco.mj_kinematics(env.model, env.data)
    assert env.data.site("flange").xpos == pytest.approx([0.206, 0, 0.1205], abs=1e-4)
    assert env.data.site("flange").xmat[8] == pytest.approx(-1)


def test_the_joints_follow_the_applied_action_within_their_speed_limit():
    with closing(make_env("xarm-reach")) as env:
        expected_m = env.tool_m
        for action in [[1, 0]] * 40 + [[0, 1]] * 30 + [[-1, 0]] * 45 + [[0, -1]] * 55 + [[0, 0]] * 8:
            expected_m += env.step(np.float32(action)).applied * 0.35 * 0.04
            assert env.tool_m == pytest.approx(expected_m, abs=0.01)
            assert env.data.site("tcp").xpos[2] == pytest.approx(0.015, abs=0.005)
            assert np.abs(env.data.qvel[:7]).max() < 3.14
        assert env.tool_m == pytest.approx([0.185, -0.32], abs=0.002)


def test_the_gripper_opens_84_mm(env):
    env.data.actuator("gripper").ctrl = 0.042
    for _ in range(15):
        env.step(None)
    stroke_m = env.data.joint("left_finger").qpos + env.data.joint("right_finger").qpos
    assert stroke_m == pytest.approx(0.084, abs=0.002)


@pytest.mark.parametrize("shift", ["none", "novel", "moving", "shaking", "fov"])
def test_the_nearest_goals_stay_in_the_picture(shift):
    with closing(make_env("xarm-reach", shift)) as env:
        for step in range(100):
            env.data.mocap_pos[0, :2] = 0.615, 0.2 * (-1) ** step
            env.step(None)
            red, green, _ = env.frame().astype(int).transpose(2, 0, 1)
            assert (red > green + 100).sum() > 15


def test_delays_cover_0_to_2_steps_and_training_has_its_own_episodes():
    def delay_steps(seed):
        line = DelayLine(seed, (0, 2))
        return [line.exchange(step) for step in range(4)].index(0)

    assert {delay_steps(seed) for seed in range(30)} == {0, 1, 2}
    seeds = [episode_seed(run, episode, training=t) for run in range(5) for episode in range(99) for t in (False, True)]
    assert len(set(seeds)) == len(seeds)
