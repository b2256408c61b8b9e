"""Tunes DAPG's pen policy, by PPO, until it can do without what a camera cannot give.

The original reads the pen's velocity and acts at once. A pupil sees one frame, roughly, and acts a step late.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
import typer
from torch import Tensor, nn

from movie_lab.teachers import ppo
from movie_lab.teachers.dapg import NAMES
from movie_lab.teachers.practice import ERROR_PART
from movie_lab.teachers.recipes import teaching
from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import TeachingEnvironment, Vector, episode_seed
from movie_ros.core.rollout import play_episode
from movie_ros.model.layers import mlp
from sim_bridge.tasks import make_env

TASK = "adroit-pen"
VELOCITY = slice(27, 33)
# The observation has the pen's place and direction twice: as they are, and less the goal's.
PLACE = np.r_[24:27, 39:42]
DIRECTION = np.r_[33:36, 42:45]
PLACE_ERROR_M = 0.002
DIRECTION_ERROR = 0.06
DELAY_RANGE_STEPS = (0, 1)
ROUNDS = 900
EPISODES = 80  # in a round
EPOCHS = 5
BATCH = 500
DISCOUNT = 0.97
TRACE_DECAY = 0.9
ACTION_STD_RANGE = (0.3, 0.15)  # in the first round, and the last
ACTOR_RATE = 4e-4  # falls to zero in the second half
WIDTH = 192
SUCCESS_REWARD = 2.0
REWARD_SCALE = 0.1  # keeps the critic's outputs near 1


def _widened(layers: dict[str, Tensor]) -> dict[str, Tensor]:
    """It acts as before: nothing that it had reads the new units yet."""
    inputs = layers["w0"].shape[1]
    added0, added1 = (WIDTH - len(layers[name]) for name in ("b0", "b1"))
    pad = nn.functional.pad
    return {
        "w0": torch.cat([layers["w0"], torch.randn(added0, inputs) / inputs**0.5]),
        "b0": pad(layers["b0"], (0, added0)),
        "w1": torch.cat([pad(layers["w1"], (0, added0)), torch.randn(added1, WIDTH) / WIDTH**0.5]),
        "b1": pad(layers["b1"], (0, added1)),
        "w2": pad(layers["w2"], (0, added1)),
        "b2": layers["b2"],
    }


class Actor(nn.Module):
    """DAPG's network, made wider, and blind to the pen's velocity."""

    def __init__(self, arrays: Mapping[str, Vector]) -> None:
        super().__init__()
        tensors = {name: torch.tensor(arrays[name], dtype=torch.float32) for name in NAMES}
        self.scaling = {name: tensors.pop(name) for name in NAMES if "_" in name}
        self.layers = nn.ParameterDict(_widened(tensors))
        self.action_std = ACTION_STD_RANGE[0]
        self.visible = torch.ones(len(arrays["in_shift"]))
        self.visible[VELOCITY] = 0

    def normalised(self, state: Tensor) -> Tensor:
        """(..., state size), as the first layer takes it."""
        return (state - self.scaling["in_shift"]) / (self.scaling["in_scale"] + 1e-8)

    def forward(self, state: Tensor) -> Tensor:
        hidden = self.normalised(state) * self.visible
        for layer in "01":
            hidden = torch.tanh(nn.functional.linear(hidden, self.layers["w" + layer], self.layers["b" + layer]))
        output = nn.functional.linear(hidden, self.layers["w2"], self.layers["b2"])
        return output * self.scaling["out_scale"] + self.scaling["out_shift"]

    def log_density(self, states: Tensor, actions: Tensor) -> Tensor:
        """(..., state size) and (..., action size) to (...)."""
        return ppo.gaussian_log_density(actions, self(states), self.action_std)

    def save(self, path: Path) -> None:
        tensors = {**self.scaling, **self.layers, "w0": self.layers["w0"] * self.visible}
        np.savez(path, allow_pickle=False, **{name: tensor.detach().numpy() for name, tensor in tensors.items()})


@torch.no_grad()
def _play(env: TeachingEnvironment, actor: Actor, seed: int) -> list[Tensor]:
    """Each (steps, ...): the true states, the states as misread, the actions, the rewards and the successes."""
    rng = np.random.default_rng(seed)
    lasting_error = rng.standard_normal(6)
    decisions = []

    def act(step: int) -> Vector:
        state = env.teacher_state()
        error = ERROR_PART * (lasting_error + rng.standard_normal(6))
        misread = state.copy()
        misread[PLACE] += np.tile(PLACE_ERROR_M * error[:3], 2)
        misread[DIRECTION] += np.tile(DIRECTION_ERROR * error[3:], 2)
        noise = actor.action_std * rng.standard_normal(env.action_spec.size)
        action = actor(torch.from_numpy(misread)).numpy() + noise
        decisions.append((state, misread, action))
        return np.asarray(action, np.float32)

    results = list(play_episode(env, seed, act, DELAY_RANGE_STEPS))
    successes = np.array([result.success for result in results], np.float32)
    rewards = np.array([result.reward for result in results]) + SUCCESS_REWARD * successes
    columns = *zip(*decisions, strict=True), rewards, successes
    return [torch.from_numpy(np.array(column, np.float32)) for column in columns]


def tune(source: Path, out: Path, rounds: int = ROUNDS) -> None:
    """`source` is DAPG's policy. `out` is rewritten after each round."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    env = teaching(TASK, make_env(TASK))
    actor = Actor(read_arrays(source, NAMES))
    critic = mlp(len(actor.visible) + 1, 256, 128, 1)
    optimiser = torch.optim.Adam(actor.parameters(), ACTOR_RATE)
    optimiser.add_param_group({"params": list(critic.parameters()), "lr": 1e-3})
    time_of_step = torch.linspace(-1, 1, env.episode_steps).expand(EPISODES, -1)[..., None]

    for number in range(rounds):
        done = number / rounds
        actor.action_std = float(np.interp(done, (0, 1), ACTION_STD_RANGE))
        optimiser.param_groups[0]["lr"] = ACTOR_RATE * min(1, 2 * (1 - done))
        episodes = [_play(env, actor, episode_seed(1000 + number, one, training=True)) for one in range(EPISODES)]
        states, misread, actions, rewards, successes = map(torch.stack, zip(*episodes, strict=True))
        with torch.no_grad():
            truth = torch.cat([actor.normalised(states).clamp(-5, 5), time_of_step], -1)
            values = critic(truth)[..., 0]
            td_errors = REWARD_SCALE * rewards + DISCOUNT * nn.functional.pad(values[:, 1:], (0, 1)) - values
            advantages = ppo.advantages_of(td_errors.T, DISCOUNT * TRACE_DECAY, torch.ones_like(td_errors.T)).T
            columns = misread, truth, actions, actor.log_density(misread, actions), values + advantages, advantages
        steps = ppo.Steps(*(column.flatten(0, 1) for column in columns))
        ppo.improve(steps, actor.log_density, critic, optimiser, EPOCHS, BATCH)
        actor.save(out)
        at_any_step = successes.amax(1).mean()
        print(
            f"round {number + 1}: {at_any_step:.0%} at any step, {successes[:, -1].mean():.0%} at the last", flush=True
        )


if __name__ == "__main__":
    typer.run(tune)
