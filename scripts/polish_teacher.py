"""Improves a teacher of train_teacher.py by PPO, which is steadier and gets through far more episodes.

polish_teacher.py TASK ROUNDS
"""

import sys
import time
from itertools import count

import mujoco
import numpy as np
import torch
from torch import Tensor
from train_teacher import hint_of, load_actor, mean_return, misreading_std, practice_steps, save_actor, set_up_torch

from movie_ros.core.environment import episode_seed
from movie_ros.model.layers import mlp
from sim_bridge.tasks import make_env
from sim_bridge.teachers.learned import features

PLAYERS, STEPS, EPOCHS, BATCH = 48, 128, 4, 768
DISCOUNT, TRACE_DECAY, CLIP = 0.98, 0.9, 0.2
CRITIC_ROUNDS, CHECKS = 8, 4


class Team:
    """Many copies of a task's physics. They skip dm_control's bookkeeping, and are rewarded once a step."""

    def __init__(self, task: str) -> None:
        self.envs = [make_env(task) for _ in range(PLAYERS)]
        self._seeds, self._rng = (episode_seed(3000, one, training=True) for one in count()), np.random.default_rng(0)
        self._hint, self._std, self._practice_steps = hint_of(task), misreading_std(task), practice_steps(task)
        self._substeps = round(self.envs[0].action_spec.period_s / self.envs[0].model.opt.timestep)
        self._steps_left, self._lasting = np.zeros(PLAYERS, int), np.zeros_like(self._states())
        self._read = self._lasting.copy()

    def look(self) -> tuple[Tensor, Tensor, Tensor]:
        """What the actors see, what the critic sees, and who has just restarted."""
        fresh = self._steps_left <= 0
        for index in np.flatnonzero(fresh):
            self.envs[index].reset(next(self._seeds))
            self._steps_left[index] = self._rng.integers(self._practice_steps, 3 * self._practice_steps)
        self._lasting[fresh] = self._errors()[fresh]
        states, earlier = self._states(), self._read
        self._read = states + self._lasting + self._errors()
        seen = features(np.hstack([np.where(fresh[:, None], self._read, earlier), self._read]))
        speeds = 0.2 * np.array([env.data.qvel for env in self.envs], np.float32)
        return torch.from_numpy(seen), torch.from_numpy(np.hstack([states, speeds])), torch.from_numpy(fresh)

    def step(self, actions: Tensor) -> Tensor:
        self._steps_left -= 1
        for env, action in zip(self.envs, actions.clamp(-1, 1).numpy(), strict=True):
            env.data.ctrl[:] = action
            mujoco.mj_step(env.model, env.data, self._substeps)
            mujoco.mj_kinematics(env.model, env.data)
        return torch.tensor([env._judge()[0] + self._hint(env.physics) for env in self.envs], dtype=torch.float32)

    def _states(self) -> np.ndarray:
        return np.array([env.scene_state() for env in self.envs])

    def _errors(self) -> np.ndarray:
        return np.float32(0.7 * self._std) * self._rng.standard_normal(self._lasting.shape, np.float32)


def main(task: str, rounds: int) -> None:
    set_up_torch()
    team, actor = Team(task), load_actor(task)
    seen, truth, _ = team.look()
    critic = mlp(truth.shape[1], 192, 128, 1, activation="relu")
    optimiser = torch.optim.Adam([{"params": actor.parameters()}, {"params": critic.parameters()}], fused=True)
    best = mean_return(task, actor)
    for index in range(1, rounds + 1):
        left = 1 - index / rounds
        std, steps = 0.15 + 0.2 * left, []
        optimiser.param_groups[0]["lr"] = (index > CRITIC_ROUNDS) * 5e-4 * (0.1 + left)
        with torch.no_grad():
            for _ in range(STEPS):
                noise = torch.randn(PLAYERS, team.envs[0].action_spec.size)
                actions = actor(seen).tanh() + std * noise
                steps.append([seen, truth, actions, -0.5 * noise.square().sum(-1), team.step(actions)])
                seen, truth, fresh = team.look()
                steps[-1].append(fresh)
            *columns, rewards, cut = map(torch.stack, zip(*steps, strict=True))
            values = 10 * critic(torch.cat([columns[1], truth[None]]))[..., 0]
            gains = (rewards + DISCOUNT * values[1:] - values[:-1]) * ~cut  # a restart says nothing of the action
            for step in reversed(range(STEPS - 1)):
                gains[step] += DISCOUNT * TRACE_DECAY * gains[step + 1] * ~cut[step]
            rows = [one.flatten(0, 1) for one in (*columns, values[:-1] + gains, (gains - gains.mean()) / gains.std())]
        for batch in torch.cat([torch.randperm(len(rows[0])) for _ in range(EPOCHS)]).split(BATCH):
            was_seen, was_true, actions, old_density, aims, gains = (one[batch] for one in rows)
            ratio = (-0.5 * ((actions - actor(was_seen).tanh()) / std).square().sum(-1) - old_density).exp()
            gain = torch.minimum(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains).mean()
            optimiser.zero_grad()
            ((critic(was_true)[:, 0] - aims / 10).square().mean() - gain).backward()
            optimiser.step()
        if index % (rounds // CHECKS) == 0:
            score = mean_return(task, actor)
            print(
                f"{task} {1 - left:.0%}: return {score:.0f} after {time.process_time():.0f} s",
                flush=True,
            )
            if score > best:
                best = score
                save_actor(task, actor)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
