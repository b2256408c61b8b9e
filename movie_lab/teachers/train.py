"""Trains a DMControl task's teacher on simulator state, by DDPG with three-step returns.

The actor reads what two frames show, with errors like a camera's, so that a pupil can copy it.
The critic reads the truth.
"""

import copy
import time
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn

from movie_lab.teachers.practice import (
    DISCOUNT,
    RETURN_STEPS,
    VALUE_SCALE,
    Player,
    load_actor,
    mean_return,
    practice_steps,
    save_actor,
    set_up_torch,
    shipped_file,
    training_seeds,
)
from movie_ros.core.environment import Vector
from movie_ros.model.layers import mlp

PLAYERS = 8
UPDATES_PER_TURN = 4  # in a turn, each player takes one step
RANDOM_TURNS = 300
BATCH = 256
CAPACITY = 200_000
CHECKS = 5
TARGET_NOISE_STD = 0.15
TARGET_RATE = 0.015
SATURATION_PENALTY = 2e-4  # a saturated tanh stops learning


class Ddpg:
    def __init__(self, seen_size: int, truth_size: int, action_size: int) -> None:
        self.actor = mlp(seen_size, 128, 128, action_size, activation="relu")
        self._critic = nn.Sequential(
            nn.Linear(truth_size + action_size, 256), nn.LayerNorm(256), nn.ReLU(), mlp(256, 256, 1, activation="relu")
        )
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        self._critic_optimiser = torch.optim.Adam(self._critic.parameters(), fused=True)
        self._actor_optimiser = torch.optim.Adam(self.actor.parameters(), fused=True)
        self._column_sizes = [seen_size, truth_size, action_size, 1, seen_size, truth_size]
        self._rows = torch.zeros(CAPACITY, sum(self._column_sizes))
        self._count = 0

    @torch.no_grad()
    def act(self, seen: Tensor, noise_std: float) -> Tensor:
        """(batch, seen size) to (batch, action size) in [-1, 1]."""
        action: Tensor = self.actor(seen).tanh()
        return (action + noise_std * torch.randn_like(action)).clamp(-1, 1)

    def remember(self, row: Vector) -> None:
        """A row from `Player.step`."""
        self._rows[self._count % CAPACITY] = torch.from_numpy(row)
        self._count += 1

    def update(self, rate: float, *, with_actor: bool) -> None:
        rows = self._rows[torch.randint(min(self._count, CAPACITY), (BATCH,))]
        seen, truth, action, earned, later_seen, later_truth = rows.split(self._column_sizes, 1)
        later_value = self._target(torch.cat([later_truth, self.act(later_seen, TARGET_NOISE_STD)], 1))
        target = earned + DISCOUNT**RETURN_STEPS * VALUE_SCALE * later_value
        value = VALUE_SCALE * self._critic(torch.cat([truth, action], 1))
        _descend(self._critic_optimiser, rate, nn.functional.smooth_l1_loss(value, target))
        if with_actor:
            drive = self.actor(seen)
            value = self._critic(torch.cat([truth, drive.tanh()], 1))
            _descend(self._actor_optimiser, rate, SATURATION_PENALTY * drive.square().mean() - value.mean())
        with torch.no_grad():
            torch._foreach_lerp_(list(self._target.parameters()), list(self._critic.parameters()), TARGET_RATE)


def _descend(optimiser: torch.optim.Optimizer, rate: float, loss: Tensor) -> None:
    optimiser.param_groups[0]["lr"] = rate
    optimiser.zero_grad()
    torch.autograd.backward(loss, inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def _noise_std(done: float, *, borrowed: bool) -> float:
    """`done` is the share of the training that is over, and negative during the random turns."""
    if borrowed:
        return 0.25
    return 1.0 if done < 0 else max(0.6 - done, 0.2)


def train(task: str, updates: int, start_from: str | None = None, out: Path | None = None) -> None:
    """Saves the best actor so far as `out`, or else as the task's shipped teacher. It may start from another task's."""
    set_up_torch()
    seeds = training_seeds(1000)
    players = [Player(task, seeds) for _ in range(PLAYERS)]
    agent = Ddpg(len(players[0].seen), len(players[0].truth), players[0].env.action_spec.size)
    if start_from:
        agent.actor.load_state_dict(load_actor(shipped_file(start_from)).state_dict())
    out = out or shipped_file(task)
    best_return = -1.0
    if start_from:  # training may never beat it
        save_actor(out, agent.actor)
        best_return = mean_return(task, agent.actor)
    turns = updates // UPDATES_PER_TURN
    for turn in range(1 - RANDOM_TURNS, turns + 1):
        done = turn / turns
        seen = torch.from_numpy(np.stack([player.seen for player in players]))
        actions = agent.act(seen, _noise_std(done, borrowed=bool(start_from)))
        for index, (player, action) in enumerate(zip(players, actions.numpy(), strict=True)):
            _, row = player.step(action)
            if row is not None:
                agent.remember(row)
            if player.steps >= (1 + index / 4) * practice_steps(task):  # so that they do not all restart at once
                player.restart()
        if turn <= 0:
            continue
        critic_is_new = start_from and turn < RANDOM_TURNS  # it would undo a good actor
        for update in range(UPDATES_PER_TURN):
            agent.update(1e-3 * min(1.0, 2.1 - 2 * done), with_actor=update % 2 == 1 and not critic_is_new)
        if turn % max(turns // CHECKS, 1) == 0:
            score = mean_return(task, agent.actor)
            print(f"{task} {done:.0%}: return {score:.0f} after {time.process_time():.0f} s", flush=True)
            if score > best_return:
                best_return = score
                save_actor(out, agent.actor)


if __name__ == "__main__":
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # type: ignore[attr-defined]  # where the CPU has it
    typer.run(train)
