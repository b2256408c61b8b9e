"""Episodes of a teacher or of the planner, with simulator state and the teacher's labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.environment import Teacher, TeachingEnvironment, Vector
from movie_ros.core.noise import slow_noise
from movie_ros.core.rollout import NO_DELAY, Actor, play_episode
from movie_ros.training.optimise import Progress

# Each is (episodes, steps, ...); `states`, `robot_states` and `snapshots` have one more step.
Experience = dict[str, Tensor]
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
    episodes = []
    total = 0.0
    for index, seed in enumerate(seeds):
        actor = new_actor(seed) if new_actor else None
        episodes.append(_episode(env, teacher, actor, seed, noise_stds[index % len(noise_stds)], most_steps))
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
        self._totals = weights.flatten().double().cumsum(0)
        self._steps = weights.shape[1]

    def __call__(self, count: int) -> tuple[Tensor, Tensor]:
        index = torch.searchsorted(self._totals, torch.rand(count).to(self._totals) * self._totals[-1], right=True)
        return index // self._steps, index % self._steps


def _episode(
    env: TeachingEnvironment, teacher: Teacher, actor: Actor | None, seed: int, noise_std: float, most_steps: int | None
) -> Experience:
    noises = slow_noise(seed, env.action_spec.size, noise_std)
    columns: dict[str, list[object]] = defaultdict(list)

    def observe() -> None:
        columns["states"].append(env.scene_state())
        columns["robot_states"].append(env.robot_state())
        columns["snapshots"].append(env.snapshot())

    def act(step: int) -> Vector | None:
        label = teacher(env.teacher_state())
        columns["labels"].append(label)
        action = actor(step) if actor else label
        return None if action is None else action + next(noises)

    steps = play_episode(env, seed, act, env.delay_range_steps if actor else NO_DELAY, most_steps)
    observe()
    for result in steps:
        columns["actions"].append(result.applied)
        columns["rewards"].append(result.reward)
        columns["successes"].append(result.success)
        observe()
    return {key: torch.from_numpy(np.array(column, np.float32)) for key, column in columns.items()}
