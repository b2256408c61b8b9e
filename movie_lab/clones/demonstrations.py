"""An expert's episodes from the training camera."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from movie_lab.teachers.collecting import teacher_policy
from movie_ros.core.environment import Frame, Vector, episode_seed
from movie_ros.core.noise import slow_noise
from movie_ros.recording.episodes import Episode, record
from sim_bridge.tasks import make_env


def demonstrations(task: str, episodes: int, noise_std: float, seed: int) -> Iterator[Episode]:
    """The arm is pushed off course by up to `noise_std`. `actions` are what the expert asked for, without that."""
    with closing(make_env(task)) as env:
        expert = teacher_policy(task, env)
        asked: list[Vector | None] = []

        def act(step: int, frame: Frame, state: Vector) -> Vector | None:
            asked.append(expert(step, frame, state))
            return asked[-1]

        for number in range(episodes):
            asked.clear()
            start_seed = episode_seed(seed, number, training=True)
            noises = slow_noise(start_seed, env.action_spec.size, noise_std * (number % 3) / 2)
            yield replace(record(env, act, start_seed, noises=noises), actions=np.array(asked))
