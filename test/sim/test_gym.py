"""A user's own environment, from training to a launched policy."""

import json
import re
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from movie_ros import ConfigError, ModelError, load_model
from movie_ros.cli.collect import collect
from movie_ros.cli.console import time_left
from movie_ros.cli.train import train
from movie_ros.recording.episodes import episode_files
from sim_bridge import evaluate
from sim_bridge.tasks import make_env
from support import run_command

TINY = ["steps=50", "seed_steps=25", "batch=2", "evaluation_episodes=1", "test_episodes=1"]


class Slider(gymnasium.Env):
    """Its observation is the object's state, its range is lopsided, and it ends after three steps."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012
    action_space = gymnasium.spaces.Box(-1.0, 3.0, (1,))
    observation_space = gymnasium.spaces.Box(0, 9, (1,))

    def __init__(self, render_mode, picture=None, action_space=None):
        self.render_mode, self.action_space = render_mode, action_space or self.action_space
        self.picture = np.zeros((40, 60, 3), np.uint8) if picture is None else picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.float32([self.steps]), float(action[0]), self.steps == 3, False, {}

    def render(self):
        return self.picture


def registered(name, **kwargs):
    gymnasium.register(name, Slider, max_episode_steps=9, kwargs=kwargs, disable_env_checker=True)
    return f"gymnasium:{name}"


def test_actions_are_rescaled_and_the_observation_is_not_read():
    with closing(make_env(registered("Lopsided-v0"))) as env:
        assert (env.episode_steps, env.action_spec.period_s, env.observation_spec.state) == (9, 0.02, ())
        outcomes = [env.step(action) for action in (np.float32([5]), np.float32([0]), None)]
        assert [(one.reward, one.applied[0]) for one in outcomes] == [(3, 1), (1, 0), (0, -0.5)]
        assert [one.terminal for one in outcomes] == [False, False, True]


def test_a_task_that_ends_early_and_marks_no_success_is_scored_by_return(tmp_path):
    task = registered("Short-v0")
    train(task, tmp_path, recipe="tdmpc2", overrides=["steps=9", "seed_steps=6", *TINY[2:]])
    result = evaluate(task, model=tmp_path, method="live", episodes=2, backend="torch")
    assert (result.metric, [episode.steps for episode in result.episodes]) == ("return", [3, 3])
    assert result.score == pytest.approx(np.mean([episode.total_reward for episode in result.episodes]))
    with pytest.raises(ConfigError, match="cannot reach the camera"):
        evaluate(task, model=tmp_path, episodes=2, shift_at=["1:novel"])


def test_an_unfit_environment_is_refused_with_the_cause():
    for task, message in (
        ("nowhere:Thing", "PYTHONPATH"),
        ("gymnasium:Nothing-v0", "Nothing"),
        (registered("Buttons-v0", action_space=gymnasium.spaces.Discrete(3)), "bounded Box"),
        (registered("Grey-v0", picture=np.zeros((8, 8))), r"render\(\) gave float64 \(8, 8\)"),
    ):
        with pytest.raises(ConfigError, match=message):
            make_env(task).frame()


@pytest.mark.slow
def test_the_example_trains_and_launches(examples, tmp_path):
    train("gantry:Gantry", tmp_path / "model", overrides=TINY)
    assert load_model(tmp_path / "model").config.score["random_return"] > 0
    arguments = [f"model:={tmp_path}/model", f"out:={tmp_path}/run.json", "clock:=lockstep", "backend:=torch"]
    done = run_command("launch", "sim.launch.py", "task:=gantry:Gantry", "episodes:=2", "port:=0", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [episode["steps"] for episode in json.loads((tmp_path / "run.json").read_text())["episodes"]] == [25, 25]


TABLE = "table_top:TableTop"


def test_arguments_reach_the_environment(examples):
    with closing(make_env(f"{TABLE}:steps=2")) as env:
        assert [env.step(None).last for _ in range(2)] == [False, True]
    with pytest.raises(ConfigError, match="unexpected keyword argument 'stepps'"):
        make_env(f"{TABLE}:stepps=2")


@pytest.mark.parametrize("shift", ["novel", "moving", "shaking", "fov", "pose:roll_deg=10", "daylight"])
def test_a_shift_moves_a_camera_that_the_environment_offers(shift, examples):
    def frame(name):
        with closing(make_env(TABLE, name)) as env:
            env.step(None)
            return env.frame()

    np.testing.assert_array_equal(frame(shift), frame(shift))
    assert np.abs(frame(shift).astype(int) - frame("none")).mean() > 1


@pytest.mark.parametrize("shift", ["clutter", "light_color_hard"])
def test_a_shift_that_would_have_to_change_the_scene_is_refused(shift, examples):
    with pytest.raises(ConfigError, match="only move its camera"):
        make_env(TABLE, shift)


def test_its_depth_is_that_of_the_picture_and_of_the_stated_view(examples):
    with closing(make_env(TABLE)) as env:
        shot = env.shot((64, 48), with_depth=True)
    assert (shot.picture.shape, shot.depth_m.shape) == ((48, 64, 3), (48, 64))
    assert shot.depth_m[24, 32] == pytest.approx(1.3, abs=0.04)
    with closing(make_env("gantry:Gantry")) as env, pytest.raises(ConfigError, match=r"needs render_depth\(\)"):
        env.shot((64, 48), with_depth=True)


def wordy(observation):
    return "left"


def test_the_users_expert_is_recorded(examples, tmp_path):
    collect(tmp_path, TABLE, episodes=3, teacher=Path("table_top:expert"), noise=0)
    assert [np.load(path)["success"][-1] for path in episode_files(tmp_path)] == [True] * 3
    for teacher, words in (("table_top:SIDE_PX", "must be a function"), (f"{__name__}:wordy", "gave 'left'")):
        with pytest.raises(ConfigError, match=words):
            collect(tmp_path, TABLE, episodes=1, teacher=Path(teacher))


def test_episodes_with_names_of_their_own_make_a_model_that_runs_or_are_refused_at_once(examples, tmp_path):
    data, model = tmp_path / "episodes", tmp_path / "model"
    collect(data, TABLE, episodes=2, teacher=Path("table_top:expert"))
    text = (data / "episodes.json").read_text().replace(TABLE, "bench 3").replace('"unit": "1"', '"unit": "m"')
    text = re.sub(r'"([uq]\d)"', r'"own_\1"', text)
    (data / "episodes.json").write_text(text.replace('"high": 0.5', '"high": 1.0'))
    with pytest.raises(ModelError, match=r"episodes\.json: action\.axes"):
        train(TABLE, model, data=data)
    assert not model.exists()
    (data / "episodes.json").write_text(text)
    train(TABLE, model, data=data, overrides=["prepare=false", "encoder_updates=2", "world_updates=2"])
    result = evaluate(f"{TABLE}:steps=4", model=model, method="none", episodes=1, backend="torch")
    assert result.episodes[0].steps == 4
    with pytest.raises(ModelError, match=r"action\.axes"):
        evaluate("gantry:Gantry", model=model, method="none", episodes=1)


def test_the_time_left_goes_by_this_runs_pace():
    assert time_left(30, done_since=0.1, to_do=0.4) == "(0:02:00 left) "
    assert time_left(0, done_since=0, to_do=0.4) == time_left(9, done_since=1, to_do=0) == ""
