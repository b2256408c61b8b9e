"""Episodes of a teacher or of the planner, with simulator state and the teacher's labels."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.environment import DelayLine, Teacher, TeachingEnvironment, Vector
from movie_ros.training.optimise import Progress

# Each is (episodes, steps, ...); `states`, `robot_states` and `snapshots` have one more step.
Experience = dict[str, Tensor]
Actor = Callable[[Vector], Vector | None]


def collect(
    env: TeachingEnvironment,
    teacher: Teacher,
    new_actor: Callable[[int], Actor],
    seeds: Sequence[int],
    noise_stds: tuple[float, ...],
    progress: Progress,
) -> Experience:
    """One episode per seed, under the robot's limits and a random delay. Noise levels take turns."""
    episodes, successes = [], 0.0
    for index, seed in enumerate(seeds):
        episodes.append(_episode(env, teacher, new_actor(seed), seed, noise_stds[index % len(noise_stds)]))
        successes += episodes[-1]["successes"][-1].item()
        progress(len(episodes) / len(seeds), f"success {successes / len(episodes):.0%}")
    return {key: torch.stack([episode[key] for episode in episodes]) for key in episodes[0]}


def joined(first: Experience, second: Experience) -> Experience:
    return {key: torch.cat([first[key], second[key]]) for key in first}


def _episode(env: TeachingEnvironment, teacher: Teacher, actor: Actor, seed: int, noise_std: float) -> Experience:
    env.reset(seed)
    rng, delay = np.random.default_rng([seed, 2]), DelayLine(seed)
    noise = rng.standard_normal(env.action_spec.size, np.float32)
    states, robot_states, snapshots = [env.scene_state()], [env.robot_state()], [env.snapshot()]
    labels, outcomes = [], []
    for _ in range(env.episode_steps):
        # Slow noise, since the acceleration cap would filter fast noise out.
        noise = 0.9 * noise + 0.436 * rng.standard_normal(noise.shape, np.float32)
        action = actor(states[-1])
        labels.append(teacher(states[-1]))
        outcomes.append(env.step(delay.exchange(None if action is None else action + noise_std * noise)))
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
