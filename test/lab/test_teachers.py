"""The trainers of our teachers, for a few steps each."""

import shutil
import time
from contextlib import closing

import numpy as np
import pytest
import torch

from movie_lab.teachers import learned, polish, ppo, practice, train, tune_pen
from movie_lab.teachers.dapg import load_teacher

TASK = "pendulum-swingup"


def test_advantages_sum_the_later_errors_of_their_own_episode():
    errors = torch.tensor([[1.0], [2.0], [4.0]])
    continues = torch.tensor([[True], [False], [True]])
    assert ppo.advantages_of(errors, 0.5, continues).flatten().tolist() == [2.0, 2.0, 4.0]


def test_ppo_moves_an_actor_to_the_best_action_and_its_critic_to_the_value():
    actor = torch.nn.Linear(1, 1)
    critic = torch.nn.Linear(1, 1)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 0.02)
    inputs = torch.ones(256, 1)

    def log_density(seen, actions):
        return ppo.gaussian_log_density(actions, actor(seen), 0.3)

    for _ in range(40):
        with torch.no_grad():
            actions = actor(inputs) + 0.3 * torch.randn(256, 1)
            rewards = 1 - (actions[:, 0] - 0.7).square()
            steps = ppo.Steps(inputs, inputs, actions, log_density(inputs, actions), rewards, rewards)
        ppo.improve(steps, log_density, critic, optimiser, epochs=2, batch_size=128)
    assert actor(inputs[0]).item() == pytest.approx(0.7, abs=0.1)
    assert critic(inputs[0]).item() == pytest.approx(1 - 0.3**2, abs=0.1)


@pytest.mark.parametrize("lean", [-0.04, 0.04])
def test_the_cartpoles_teacher_balances_a_pole_that_only_seems_to_lean(lean):
    teacher = learned.load_learned(practice.shipped_file("cartpole-swingup"))
    with closing(practice.suite_scene("cartpole-swingup")) as env:
        env.reset(100)
        for _ in range(env.episode_steps):
            env.step(teacher(env.teacher_state() + np.tile(np.float32([0, 0, lean]), 2)))
        place_m, upright, _ = env.scene_state()
    assert (abs(place_m) < 0.6, upright > 0.99) == (True, True)


@pytest.fixture
def _teacher_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(practice, "FOLDER", tmp_path)
    monkeypatch.setattr(practice, "CHECK_EPISODES", 1)
    shutil.copy(learned.FOLDER / f"{TASK}.npz", tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("_teacher_copy")
def test_each_trainer_leaves_a_teacher_that_loads(monkeypatch):
    """In a process of their own they change torch's settings, which must not reach the other tests."""
    for trainer in (train, polish):
        monkeypatch.setattr(trainer, "set_up_torch", lambda: None)
    monkeypatch.setattr(train, "RANDOM_TURNS", 5)
    monkeypatch.setattr(polish, "PLAYERS", 2)
    monkeypatch.setattr(polish, "CRITIC_ROUNDS", 0)
    monkeypatch.setattr(polish, "mean_return", lambda *_: time.monotonic())  # always better
    state = np.ones(2 * len(practice.suite_scene(TASK).scene_state()), np.float32)
    actions = [learned.load_learned(practice.FOLDER / f"{TASK}.npz")(state)]
    for run in (lambda: train.train(TASK, updates=4), lambda: polish.polish(TASK, rounds=1)):
        run()
        actions.append(learned.load_learned(practice.FOLDER / f"{TASK}.npz")(state))
    assert np.isfinite(actions).all()
    assert len(np.unique(actions)) == 3


@pytest.mark.slow
def test_the_tuned_pen_teacher_is_blind_to_the_pens_velocity(tmp_path, monkeypatch):
    monkeypatch.setattr(tune_pen, "EPISODES", 2)
    rng = np.random.default_rng(0)
    shapes = {"w0": (8, 45), "b0": 8, "w1": (8, 8), "b1": 8, "w2": (24, 8), "b2": 24, "in_shift": 45, "out_shift": 24}
    arrays = {name: 0.1 * rng.standard_normal(shape) for name, shape in shapes.items()}
    np.savez(tmp_path / "dapg.npz", in_scale=np.ones(45), out_scale=np.ones(24), **arrays)
    tune_pen.tune(tmp_path / "dapg.npz", tmp_path / "tuned.npz", rounds=1)
    spinning = np.zeros(45, np.float32)
    spinning[tune_pen.VELOCITY] = 1
    original, tuned = (load_teacher(tmp_path / name, 45, 24) for name in ("dapg.npz", "tuned.npz"))
    assert not np.array_equal(original(spinning), original(0 * spinning))
    np.testing.assert_array_equal(tuned(spinning), tuned(0 * spinning))
