"""Trains a DMControl task's teacher on simulator state, by DDPG with three-step returns.

    train_teacher.py TASK UPDATES [TASK_TO_START_FROM]

The actor reads what two frames show, with errors like a camera's, so that a pupil can copy it. The critic
reads the truth. The best actor so far is written to sim_bridge/teachers/dmcontrol/.
"""

import copy
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import Vector, episode_seed
from movie_ros.model.layers import mlp
from sim_bridge.tasks import make_env
from sim_bridge.teachers.learned import FOLDER, NAMES, features

PLAYERS, UPDATES_PER_TURN, RANDOM_TURNS = 8, 4, 300
BATCH, RETURN_STEPS, DISCOUNT, CAPACITY = 256, 3, 0.98, 200_000
CHECKS, CHECK_EPISODES = 5, 10

# Added to a task's own reward, where that is too rare or too late to learn from.
HINTS = {
    "cheetah-run": lambda physics: -min(max(abs(physics.data.qpos[2]) - 0.4, 0), 1),  # it cannot get up from its back
    "pendulum-swingup": lambda physics: (1 + physics.pole_vertical()) / 2,
    "cup-catch": lambda physics: 0.3 * np.exp(-np.linalg.norm(physics.ball_to_target()) / 0.2),
    "finger-spin": lambda physics: np.clip(-physics.hinge_velocity() / 15, -2, 1),
    "finger-turn": lambda physics: 2 - 2 * np.sqrt(np.linalg.norm(physics.to_target()) / 0.26),
}


def hint_of(task: str) -> Callable[[Any], float]:
    return next((hint for name, hint in HINTS.items() if task.startswith(name)), lambda _: 0.0)


def misreading_std(task: str) -> float:
    return {"cheetah": 0.035, "walker": 0.04}.get(task.split("-")[0], 0.02)


def practice_steps(task: str) -> int:
    """Short episodes see more starts."""
    return {"cartpole": 150, "cheetah": 100, "walker": 150}.get(task.split("-")[0], 60)


def set_up_torch() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def load_actor(task: str) -> nn.Module:
    arrays = read_arrays(FOLDER / f"{task}.npz", NAMES)
    actor = mlp(arrays["w0"].shape[1], *(len(arrays[f"b{layer}"]) for layer in range(3)), activation="relu")
    for name, parameter in zip(NAMES, actor.parameters(), strict=True):
        parameter.data.copy_(torch.from_numpy(arrays[name]))
    return actor


def save_actor(task: str, actor: nn.Module) -> None:
    tensors = (one.detach().half().numpy() for one in actor.parameters())
    np.savez(FOLDER / f"{task}.npz", allow_pickle=False, **dict(zip(NAMES, tensors, strict=True)))


class Player:
    def __init__(self, task: str, seeds: Iterator[int]) -> None:
        self.env, self._seeds = make_env(task), seeds
        self._hint, self._std = hint_of(task), misreading_std(task)
        self.restart()

    def restart(self) -> None:
        self.env.reset(seed := next(self._seeds))
        self._rng, self.steps = np.random.default_rng(seed), 0
        self._lasting_error, self._error = self._new_error(), self._new_error()
        self._recent: deque[tuple[Vector, Vector, Vector, float]] = deque(maxlen=RETURN_STEPS)
        self._look()

    def step(self, action: Vector) -> tuple[float, Vector | None]:
        """The task's reward, and a row for the replay buffer."""
        reward = self.env.step(action).reward
        hinted = reward / self.env.action_repeat + self._hint(self.env.physics)
        self._recent.append((self.seen, self.truth, action, hinted))
        self.steps += 1
        self._look()
        earned = sum(DISCOUNT**index * step[-1] for index, step in enumerate(self._recent))
        row = np.concatenate([*self._recent[0][:3], [earned], self.seen, self.truth], dtype=np.float32)
        return reward, row if len(self._recent) == RETURN_STEPS else None

    def _look(self) -> None:
        state, earlier_error, self._error = self.env.teacher_state(), self._error, self._new_error()
        errors = np.concatenate([earlier_error + self._lasting_error, self._error + self._lasting_error])
        self.seen = features(state + errors)
        hidden = 0.2 * self.env.data.qvel, 2 * self.env.data.subtree_com[1, 2:]
        self.truth = np.concatenate([state[len(state) // 2 :], *hidden], dtype=np.float32)

    def _new_error(self) -> Vector:
        return 0.7 * self._std * self._rng.standard_normal(len(self.env.scene_state()), np.float32)


class Learner:
    def __init__(self, seen: int, truth: int, actions: int) -> None:
        self.actor, self._columns = (
            mlp(seen, 128, 128, actions, activation="relu"),
            [seen, truth, actions, 1, seen, truth],
        )
        self._critic = nn.Sequential(
            nn.Linear(truth + actions, 256), nn.LayerNorm(256), nn.ReLU(), mlp(256, 256, 1, activation="relu")
        )
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        self._optimisers = [torch.optim.Adam(net.parameters(), fused=True) for net in (self._critic, self.actor)]
        self.rows, self.count = torch.zeros(CAPACITY, sum(self._columns)), 0

    @torch.no_grad()
    def act(self, seen: Tensor, noise_std: float) -> Tensor:
        action = self.actor(seen).tanh()
        return (action + noise_std * torch.randn_like(action)).clamp(-1, 1)

    def update(self, rate: float, with_actor: bool) -> None:
        rows = self.rows[torch.randint(min(self.count, CAPACITY), (BATCH,))]
        seen, truth, action, earned, later_seen, later_truth = rows.split(self._columns, 1)
        aim = earned + DISCOUNT**RETURN_STEPS * 10 * self._target(
            torch.cat([later_truth, self.act(later_seen, 0.15)], 1)
        )
        self._descend(0, rate, nn.functional.smooth_l1_loss(10 * self._critic(torch.cat([truth, action], 1)), aim))
        if with_actor:
            drive = self.actor(seen)
            value = self._critic(torch.cat([truth, drive.tanh()], 1))
            self._descend(1, rate, 2e-4 * drive.square().mean() - value.mean())  # a saturated tanh stops learning
        with torch.no_grad():
            torch._foreach_lerp_(list(self._target.parameters()), list(self._critic.parameters()), 0.015)

    def _descend(self, which: int, rate: float, loss: Tensor) -> None:
        optimiser = self._optimisers[which]
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()


@torch.no_grad()
def mean_return(task: str, actor: nn.Module) -> float:
    player, total = Player(task, (episode_seed(2000, one, training=True) for one in count())), 0.0
    for _ in range(CHECK_EPISODES):
        for _ in range(player.env.episode_steps):
            total += player.step(actor(torch.from_numpy(player.seen)).tanh().numpy())[0]
        player.restart()
    return total / CHECK_EPISODES


def main(task: str, updates: int, start_from: str | None) -> None:
    set_up_torch()
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # where the CPU has it
    seeds = (episode_seed(1000, one, training=True) for one in count())
    players = [Player(task, seeds) for _ in range(PLAYERS)]
    learner = Learner(len(players[0].seen), len(players[0].truth), players[0].env.action_spec.size)
    if start_from:
        learner.actor.load_state_dict(load_actor(start_from).state_dict())
    turns, best = updates // UPDATES_PER_TURN, -1.0
    for turn in range(1 - RANDOM_TURNS, turns + 1):
        done = turn / turns
        noise_std = 0.25 if start_from else 1.0 if turn < 0 else max(0.6 - done, 0.2)
        actions = learner.act(torch.from_numpy(np.stack([player.seen for player in players])), noise_std)
        for index, (player, action) in enumerate(zip(players, actions.numpy(), strict=True)):
            if (row := player.step(action)[1]) is not None:
                learner.rows[learner.count % CAPACITY] = torch.from_numpy(row)
                learner.count += 1
            if player.steps >= (1 + index / 4) * practice_steps(task):
                player.restart()
        for update in range(UPDATES_PER_TURN if turn > 0 else 0):
            critic_is_new = start_from and turn < RANDOM_TURNS  # it would undo a good actor
            learner.update(1e-3 * min(1.0, 2.1 - 2 * done), with_actor=update % 2 == 1 and not critic_is_new)
        if turn > 0 and turn % (turns // CHECKS) == 0:
            score = mean_return(task, learner.actor)
            print(f"{task} {done:.0%}: return {score:.0f} after {time.process_time():.0f} s", flush=True)
            if score > best:
                best = score
                save_actor(task, learner.actor)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3] if sys.argv[3:] else None)
