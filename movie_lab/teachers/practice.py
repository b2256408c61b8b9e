"""What a DMControl teacher practises on: hinted rewards, and states that are misread as a camera would."""

import io
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from torch import nn

from movie_lab.teachers.learned import FOLDER, NAMES, features
from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import Vector, episode_seed
from movie_ros.core.files import write_atomically
from movie_ros.model.layers import mlp
from sim_bridge.tasks import make_env

if TYPE_CHECKING:
    from sim_bridge.tasks.dmcontrol.scene import SuiteScene

DISCOUNT = 0.98
RETURN_STEPS = 3
CHECK_EPISODES = 10
VALUE_SCALE = 10  # a critic gives values in this unit, so that its outputs stay near 1
SPEED_SCALE = 0.2  # brings joint speeds to about the size of the other inputs
# An error has a lasting part and a fresh one. Each is this share of its size, so their sum has about all of it.
ERROR_PART = 0.7

# Added to a task's own reward, where that is too rare or too late to learn from.
HINTS: dict[str, Callable[[Any], float]] = {
    "cartpole": lambda physics: -0.5 * max(abs(physics.cart_position()) - 1.1, 0),  # there the pole leaves the picture
    "cheetah-run": lambda physics: -min(max(abs(physics.data.qpos[2]) - 0.4, 0), 1),  # it cannot get up from its back
    "pendulum-swingup": lambda physics: (1 + physics.pole_vertical()) / 2,
    "cup-catch": lambda physics: 0.3 * np.exp(-np.linalg.norm(physics.ball_to_target()) / 0.2),
    "finger-spin": lambda physics: np.clip(-physics.hinge_velocity() / 15, -2, 1),
    "finger-turn": lambda physics: 2 - 2 * np.sqrt(np.linalg.norm(physics.to_target()) / 0.26),
}


def hint_of(task: str) -> Callable[[Any], float]:
    return next((hint for name, hint in HINTS.items() if task.startswith(name)), lambda _: 0.0)


def misreading_std(task: str) -> float:
    if task == "walker-run":  # its legs cross more, and a moved camera then misreads them more
        return 0.06
    return {"cheetah": 0.035, "walker": 0.04}.get(task.split("-")[0], 0.02)


def lasting_misreading_std(task: str) -> float:
    """After a camera has moved, a pole may seem to lean a little, and the cart then drifts along its rail."""
    return 0.06 if task.startswith("cartpole") else misreading_std(task)


def practice_steps(task: str) -> int:
    """Short episodes see more starts."""
    return {"cartpole": 150, "cheetah": 100, "walker": 150}.get(task.split("-")[0], 60)


def set_up_torch() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def shipped_file(task: str) -> Path:
    return FOLDER / f"{task}.npz"


def load_actor(file: Path) -> nn.Module:
    arrays = read_arrays(file, NAMES)
    actor = mlp(arrays["w0"].shape[1], *(len(arrays[f"b{layer}"]) for layer in range(3)), activation="relu")
    for name, parameter in zip(NAMES, actor.parameters(), strict=True):
        parameter.data.copy_(torch.from_numpy(arrays[name]))
    return actor


def save_actor(file: Path, actor: nn.Module) -> None:
    tensors = (one.detach().half().numpy() for one in actor.parameters())
    np.savez(content := io.BytesIO(), allow_pickle=False, **dict(zip(NAMES, tensors, strict=True)))
    write_atomically(file, content.getvalue())


def suite_scene(task: str) -> "SuiteScene":
    return cast("SuiteScene", make_env(task))


def training_seeds(stream: int) -> Iterator[int]:
    return (episode_seed(stream, episode, training=True) for episode in count())


class Player:
    """One copy of a task. `seen` is what the actor gets, and `truth` what the critic gets."""

    def __init__(self, task: str, seeds: Iterator[int], misreading_scale: float = 1.0) -> None:
        self.env = suite_scene(task)
        self._seeds = seeds
        self._hint = hint_of(task)
        self._std = misreading_scale * misreading_std(task)
        self._lasting_std = misreading_scale * lasting_misreading_std(task)
        self.restart()

    def restart(self) -> None:
        seed = next(self._seeds)
        self.env.reset(seed)
        self._rng = np.random.default_rng(seed)
        self.steps = 0
        self._lasting_error = self._new_error(self._lasting_std)
        self._error = self._new_error(self._std)
        self._recent: deque[tuple[Vector, Vector, Vector, float]] = deque(maxlen=RETURN_STEPS)
        self._look()

    def step(self, action: Vector) -> tuple[float, Vector | None]:
        """The task's reward, and a row for the replay buffer once `RETURN_STEPS` steps have been taken."""
        reward = self.env.step(action).reward
        hinted = reward / self.env.action_repeat + self._hint(self.env.physics)
        self._recent.append((self.seen, self.truth, action, hinted))
        self.steps += 1
        self._look()
        earned = sum(DISCOUNT**index * step[-1] for index, step in enumerate(self._recent))
        row = np.concatenate([*self._recent[0][:3], [earned], self.seen, self.truth], dtype=np.float32)
        return reward, row if len(self._recent) == RETURN_STEPS else None

    def _look(self) -> None:
        state = self.env.teacher_state()
        earlier_error = self._error
        self._error = self._new_error(self._std)
        errors = np.concatenate([earlier_error + self._lasting_error, self._error + self._lasting_error])
        self.seen: Vector = features(state + errors)
        speeds = SPEED_SCALE * self.env.data.qvel
        height = 2 * self.env.data.subtree_com[1, 2:]
        self.truth: Vector = np.concatenate([state[len(state) // 2 :], speeds, height], dtype=np.float32)

    def _new_error(self, std: float) -> Vector:
        return ERROR_PART * std * self._rng.standard_normal(len(self.env.scene_state()), np.float32)


@torch.no_grad()
def mean_return(task: str, actor: nn.Module, misreading_scale: float = 1.0) -> float:
    player = Player(task, training_seeds(2000), misreading_scale)
    total = 0.0
    for _ in range(CHECK_EPISODES):
        for _ in range(player.env.episode_steps):
            total += player.step(actor(torch.from_numpy(player.seen)).tanh().numpy())[0]
        player.restart()
    return total / CHECK_EPISODES
