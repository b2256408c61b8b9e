"""Episodes of a teacher or of the planner, with simulator state and the teacher's labels."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.environment import DelayLine, Teacher, TeachingEnvironment, Vector
from movie_ros.core.noise import slow_noise
from movie_ros.training.optimise import Progress

# Each is (episodes, steps, ...); `states`, `robot_states` and `snapshots` have one more step.
Experience = dict[str, Tensor]
Actor = Callable[[], Vector | None]
SOLVED_WEIGHT = 0.3


def collect(
    env: TeachingEnvironment,
    teacher: Teacher,
    new_actor: Callable[[int], Actor] | None,
    seeds: Sequence[int],
    noise_stds: Sequence[float],
    progress: Progress,
    most_steps: int | None = None,
) -> Experience:
    """One episode per seed, under the robot's limits. Noise levels take turns.

    Without `new_actor` the teacher acts, and at once: unlike the planner, it cannot allow for a delay.
    """
    episodes, total = [], 0.0
    steps = min(most_steps or env.episode_steps, env.episode_steps)
    for index, seed in enumerate(seeds):
        actor = new_actor(seed) if new_actor else None
        episodes.append(_episode(env, teacher, actor, seed, noise_stds[index % len(noise_stds)], steps))
        total += (episodes[-1]["successes"][-1] if env.reports_success else episodes[-1]["rewards"].sum()).item()
        progress(len(episodes) / len(seeds), {"success" if env.reports_success else "return": total / len(episodes)})
    return {key: torch.stack([episode[key] for episode in episodes]) for key in episodes[0]}


def joined(first: Experience, second: Experience) -> Experience:
    return {key: torch.cat([first[key], second[key]]) for key in first}


def step_weights(successes: Tensor) -> Tensor:
    """How often to learn from each step. Late and solved ones mostly show the same thing."""
    steps = successes.shape[1]
    return torch.where(successes > 0, SOLVED_WEIGHT, 1.0) / (1 + 2 * torch.arange(steps) / steps)


class StepSampler:
    """Draws (episode, step) in proportion to (episodes, steps) weights."""

    def __init__(self, weights: Tensor) -> None:
        self._totals, self._steps = weights.flatten().double().cumsum(0), weights.shape[1]

    def __call__(self, count: int) -> tuple[Tensor, Tensor]:
        index = torch.searchsorted(self._totals, torch.rand(count).to(self._totals) * self._totals[-1], right=True)
        return index // self._steps, index % self._steps


def _episode(
    env: TeachingEnvironment, teacher: Teacher, actor: Actor | None, seed: int, noise_std: float, steps: int
) -> Experience:
    env.reset(seed)
    delay = DelayLine(seed, env.delay_range_steps if actor else (0, 0))
    noises = slow_noise(seed, env.action_spec.size, noise_std)
    states, robot_states, snapshots = [env.scene_state()], [env.robot_state()], [env.snapshot()]
    labels, outcomes = [], []
    for _ in range(steps):
        labels.append(teacher(env.teacher_state()))
        action = actor() if actor else labels[-1]
        outcomes.append(env.step(delay.exchange(None if action is None else action + next(noises))))
        states.append(env.scene_state())
        robot_states.append(env.robot_state())
        snapshots.append(env.snapshot())
    columns = {
        "states": states,
        "robot_states": robot_states,
        "snapshots": snapshots,
        "labels": labels,
        "actions": [outcome.applied for outcome in outcomes],
        "rewards": [outcome.reward for outcome in outcomes],
        "successes": [outcome.success for outcome in outcomes],
    }
    return {key: torch.from_numpy(np.array(column, np.float32)) for key, column in columns.items()}
