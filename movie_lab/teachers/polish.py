"""Improves a DMControl teacher by PPO, which is steadier than DDPG and gets through far more episodes."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn

from movie_lab.teachers import ppo
from movie_lab.teachers.learned import features
from movie_lab.teachers.practice import (
    DISCOUNT,
    ERROR_PART,
    SPEED_SCALE,
    VALUE_SCALE,
    hint_of,
    lasting_misreading_std,
    load_actor,
    mean_return,
    misreading_std,
    practice_steps,
    save_actor,
    set_up_torch,
    shipped_file,
    suite_scene,
    training_seeds,
)
from movie_ros.core.environment import Vector
from movie_ros.model.layers import mlp

PLAYERS = 48
STEPS = 128  # of each player, in a round
EPOCHS = 4
BATCH = 768
TRACE_DECAY = 0.9
CRITIC_ROUNDS = 8  # the actor waits for these, as a new critic would undo it
CHECKS = 4


class Players:
    """Many copies of a task's physics. They skip dm_control's bookkeeping, and are rewarded once a step."""

    def __init__(self, task: str, misreading_scale: float = 1.0) -> None:
        self._envs = [suite_scene(task) for _ in range(PLAYERS)]
        self.action_size = self._envs[0].action_spec.size
        self._seeds = training_seeds(3000)
        self._rng = np.random.default_rng(0)
        self._hint = hint_of(task)
        self._std = misreading_scale * misreading_std(task)
        self._lasting_std = misreading_scale * lasting_misreading_std(task)
        self._practice_steps = practice_steps(task)
        self._steps_left = np.zeros(PLAYERS, int)
        self._lasting_errors = np.zeros_like(self._states())
        self._readings = self._lasting_errors.copy()
        self.look()

    def look(self) -> Tensor:
        """Brings `seen`, for the actor, and `truth`, for the critic, up to date. Returns who has just restarted."""
        restarted = self._steps_left <= 0
        for index in np.flatnonzero(restarted):
            self._envs[index].reset(next(self._seeds))
            self._steps_left[index] = self._rng.integers(self._practice_steps, 3 * self._practice_steps)
        self._lasting_errors[restarted] = self._errors(self._lasting_std)[restarted]
        states = self._states()
        readings = states + self._lasting_errors + self._errors(self._std)
        earlier = np.where(restarted[:, None], readings, self._readings)
        self._readings = readings
        speeds = SPEED_SCALE * np.array([env.data.qvel for env in self._envs], np.float32)
        self.seen = torch.from_numpy(features(np.hstack([earlier, readings])))
        self.truth = torch.from_numpy(np.hstack([states, speeds]))
        return torch.from_numpy(restarted)

    def step(self, actions: Tensor) -> Tensor:
        """(players, action size) to (players,) hinted rewards."""
        self._steps_left -= 1
        rewards = []
        for env, action in zip(self._envs, actions.clamp(-1, 1).numpy(), strict=True):
            rewards.append(env.quick_step(action) + self._hint(env.physics))
        return torch.tensor(rewards, dtype=torch.float32)

    def _states(self) -> Vector:
        return np.array([env.scene_state() for env in self._envs])

    def _errors(self, std: float) -> Vector:
        return np.float32(ERROR_PART * std) * self._rng.standard_normal(self._lasting_errors.shape, np.float32)


def _log_density(actor: nn.Module, std: float, seen: Tensor, actions: Tensor) -> Tensor:
    return ppo.gaussian_log_density(actions, actor(seen).tanh(), std)


@torch.no_grad()
def _play_round(players: Players, actor: nn.Module, critic: nn.Module, std: float) -> ppo.Steps:
    rows = []
    for _ in range(STEPS):
        action = actor(players.seen).tanh() + std * torch.randn(PLAYERS, players.action_size)
        row = players.seen, players.truth, action, players.step(action)
        rows.append((*row, players.look()))
    seen, truth, actions, rewards, restarted = map(torch.stack, zip(*rows, strict=True))
    values = VALUE_SCALE * critic(torch.cat([truth, players.truth[None]]))[..., 0]
    td_errors = (rewards + DISCOUNT * values[1:] - values[:-1]) * ~restarted  # a restart says nothing of the action
    advantages = ppo.advantages_of(td_errors, DISCOUNT * TRACE_DECAY, ~restarted)
    targets = (values[:-1] + advantages) / VALUE_SCALE
    columns = seen, truth, actions, _log_density(actor, std, seen, actions), targets, advantages
    return ppo.Steps(*(column.flatten(0, 1) for column in columns))


def polish(
    task: str, rounds: int, source: Path | None = None, out: Path | None = None, misreading_scale: float = 1.0
) -> None:
    """Saves the best actor so far as `out`. Both files are the task's shipped teacher unless they are given."""
    set_up_torch()
    players = Players(task, misreading_scale)
    actor = load_actor(source or shipped_file(task))
    out = out or shipped_file(task)
    save_actor(out, actor)
    critic = mlp(players.truth.shape[1], 192, 128, 1, activation="relu")
    optimiser = torch.optim.Adam([{"params": actor.parameters()}, {"params": critic.parameters()}], fused=True)
    best_return = mean_return(task, actor, misreading_scale)
    for number in range(1, rounds + 1):
        left = 1 - number / rounds
        std = 0.15 + 0.2 * left
        optimiser.param_groups[0]["lr"] = 5e-4 * (0.1 + left) if number > CRITIC_ROUNDS else 0.0
        steps = _play_round(players, actor, critic, std)
        ppo.improve(steps, partial(_log_density, actor, std), critic, optimiser, EPOCHS, BATCH)
        if number % max(rounds // CHECKS, 1) == 0:
            score = mean_return(task, actor, misreading_scale)
            print(f"{task} {1 - left:.0%}: return {score:.0f} after {time.process_time():.0f} s", flush=True)
            if score > best_return:
                best_return = score
                save_actor(out, actor)


if __name__ == "__main__":
    typer.run(polish)
