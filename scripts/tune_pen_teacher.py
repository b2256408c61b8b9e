"""Tunes DAPG's pen policy, by PPO, until it can do without what a camera cannot give.

    tune_pen_teacher.py DAPG.npz TUNED.npz [ROUNDS]

The original reads the pen's velocity and acts at once. A pupil sees one frame, roughly, and acts a step late.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import DelayLine, episode_seed
from sim_bridge.tasks.adroit.pen import Pen
from sim_bridge.teachers.dapg import NAMES

VELOCITY = slice(27, 33)
# The observation has the pen's place and direction twice: as they are, and less the goal's.
PLACE, DIRECTION = np.r_[24:27, 39:42], np.r_[33:36, 42:45]
PLACE_ERROR_M, DIRECTION_ERROR = 0.002, 0.06
EPISODES, EPOCHS, BATCH = 80, 5, 500
DISCOUNT, TRACE_DECAY, CLIP, ACTION_STD = 0.97, 0.92, 0.2, 0.3


class Pupil(nn.Module):
    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        tensors = {name: torch.tensor(arrays[name], dtype=torch.float32) for name in NAMES}
        self.scaling = {name: tensors.pop(name) for name in NAMES if "_" in name}
        self.layers = nn.ParameterDict(tensors)
        self.seen = torch.ones(len(arrays["in_shift"]))
        self.seen[VELOCITY] = 0

    def normalised(self, state: Tensor) -> Tensor:
        return (state - self.scaling["in_shift"]) / (self.scaling["in_scale"] + 1e-8)

    def forward(self, state: Tensor) -> Tensor:
        hidden = self.normalised(state) * self.seen
        for layer in "01":
            hidden = torch.tanh(hidden @ self.layers["w" + layer].T + self.layers["b" + layer])
        return (hidden @ self.layers["w2"].T + self.layers["b2"]) * self.scaling["out_scale"] + self.scaling[
            "out_shift"
        ]

    def save(self, path: Path) -> None:
        tensors = {**self.scaling, **self.layers, "w0": self.layers["w0"] * self.seen}
        np.savez(path, allow_pickle=False, **{name: tensor.detach().numpy() for name, tensor in tensors.items()})


@torch.no_grad()
def play(env: Pen, pupil: Pupil, seed: int) -> tuple[Tensor, ...]:
    """Per step: the true state, the state as misread, the action, the reward and the success."""
    env.reset(seed)
    delay, rng = DelayLine(seed, (0, 1)), np.random.default_rng(seed)
    lasting_error = rng.standard_normal(6)
    steps = []
    for _ in range(env.episode_steps):
        state = env.teacher_state()
        error, misread = 0.7 * (lasting_error + rng.standard_normal(6)), state.copy()
        misread[PLACE] += np.tile(PLACE_ERROR_M * error[:3], 2)
        misread[DIRECTION] += np.tile(DIRECTION_ERROR * error[3:], 2)
        action = pupil(torch.from_numpy(misread)).numpy() + ACTION_STD * rng.standard_normal(env.action_spec.size)
        outcome = env.step(delay.exchange(action.astype(np.float32)))
        steps.append((state, misread, action, outcome.reward + outcome.success, outcome.success))
    return tuple(torch.from_numpy(np.array(column, np.float32)) for column in zip(*steps, strict=True))


def advantages_of(rewards: Tensor, values: Tensor) -> Tensor:
    errors = rewards + DISCOUNT * nn.functional.pad(values[:, 1:], (0, 1)) - values
    for step in reversed(range(errors.shape[1] - 1)):
        errors[:, step] += DISCOUNT * TRACE_DECAY * errors[:, step + 1]
    return errors


def main(source: Path, out: Path, rounds: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    env, pupil = Pen(), Pupil(read_arrays(source, NAMES))
    critic = nn.Sequential(
        nn.Linear(len(pupil.seen) + 1, 256), nn.ELU(), nn.Linear(256, 128), nn.ELU(), nn.Linear(128, 1)
    )
    optimiser = torch.optim.Adam([{"params": pupil.parameters(), "lr": 3e-4}, {"params": critic.parameters()}])
    clock = torch.linspace(-1, 1, env.episode_steps).expand(EPISODES, -1)[..., None]

    def log_density(states: Tensor, actions: Tensor) -> Tensor:
        return -0.5 * ((actions - pupil(states)) / ACTION_STD).square().sum(-1)

    for index in range(rounds):
        episodes = [play(env, pupil, episode_seed(1000 + index, one, training=True)) for one in range(EPISODES)]
        states, misread, actions, rewards, successes = map(torch.stack, zip(*episodes, strict=True))
        known = torch.cat([pupil.normalised(states).clamp(-5, 5), clock], -1)
        with torch.no_grad():
            values = critic(known)[..., 0]
            advantages = advantages_of(0.1 * rewards, values)
            columns = known, misread, actions, log_density(misread, actions), values + advantages
            rows = [one.flatten(0, 1) for one in (*columns, (advantages - advantages.mean()) / advantages.std())]
        for batch in torch.cat([torch.randperm(len(rows[0])) for _ in range(EPOCHS)]).split(BATCH):
            known, misread, actions, old_density, targets, advantages = (one[batch] for one in rows)
            ratio = (log_density(misread, actions) - old_density).exp()
            gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
            optimiser.zero_grad()
            ((critic(known)[:, 0] - targets).square().mean() - gain).backward()
            optimiser.step()
        pupil.save(out)
        print(
            f"round {index + 1}: {successes.amax(1).mean():.0%} at any step, {successes[:, -1].mean():.0%} at the last"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 200)
