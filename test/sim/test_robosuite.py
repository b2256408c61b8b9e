"""Needs the [robosuite] extra: run it with .venv/robosuite, which scripts/setup_robosuite makes."""

import json
from contextlib import closing

import numpy as np
import pytest

from movie_lab.teachers.recipes import teacher_of
from sim_bridge import evaluate
from sim_bridge.shifts import parse_shift
from sim_bridge.shifts.appearance import LEVELS
from sim_bridge.tasks import is_installed, make_env
from support import run_command

TASKS = "robosuite-door", "robosuite-lift"
pytestmark = pytest.mark.skipif(not is_installed(TASKS[0]), reason="needs the [robosuite] extra")


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def env(task):
    with closing(make_env(task)) as env:
        yield env


def frame_after_moving(env, shift, seed):
    env.shift = parse_shift(shift)
    env.reset(seed)
    for _ in range(3):
        env.step(np.full(env.action_spec.size, 0.3, np.float32))
    return env.frame()


def test_a_seed_fixes_the_picture_and_each_level_changes_it(env):
    frames = [frame_after_moving(env, shift, 7) for shift in ("none", *LEVELS)]
    assert len({frame.tobytes() for frame in frames}) == 4
    assert not np.array_equal(frames[0], frame_after_moving(env, "none", 8))
    np.testing.assert_array_equal(frames[0], frame_after_moving(env, "none", 7))


def test_our_camera_stands_where_robosuites_does(env):
    frame_after_moving(env, "none", 0)
    camera = env.model.camera("agentview")
    np.testing.assert_allclose(env.view.position_m, camera.pos0, atol=1e-4)
    np.testing.assert_allclose(env.view.rotation.ravel(), camera.mat0, atol=1e-3)


def test_a_snapshot_brings_back_the_scene(env):
    frame_after_moving(env, "none", 1)
    snapshot = env.snapshot()
    env.restore(snapshot)
    depth_m, state = env.depth_m().copy(), env.scene_state()
    env.reset(2)
    assert not np.allclose(env.scene_state(), state, atol=0.01)
    env.restore(snapshot)
    np.testing.assert_array_equal(env.depth_m(), depth_m)
    np.testing.assert_allclose(env.scene_state(), state, atol=1e-4)


def test_the_teacher_solves_what_standing_still_does_not(task, env):
    for actor, solves in ((teacher_of(task, env), True), (lambda _: None, False)):
        env.reset(0)
        assert [env.step(actor(env.teacher_state())) for _ in range(50)][-1].success == solves


def test_the_shipped_model_reaches_its_goal_by_sight(task, monkeypatch):
    """These models are weak, and often drift off the goal again."""
    monkeypatch.setattr("sim_bridge.tasks.robosuite.panda.PandaScene.episode_steps", 70)
    seeing, blind = (
        evaluate(task, method="none", episodes=3, settings={"eval.frozen_image": frozen}).episodes
        for frozen in (False, True)
    )
    assert sum(one.success_any for one in seeing) > sum(one.success_any for one in blind)


def test_it_runs_through_a_launch_file(tmp_path):
    arguments = ["task:=robosuite-lift", "method:=none", "clock:=lockstep", "episodes:=1", "port:=0"]
    done = run_command("launch", "sim.launch.py", *arguments, f"out:={tmp_path / 'result.json'}")
    assert done.returncode == 0, done.stderr
    (episode,) = json.loads((tmp_path / "result.json").read_text())["episodes"]
    assert (episode["steps"], episode["success_any"]) == (250, True)
