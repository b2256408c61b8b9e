"""Meta-World's own written experts."""

import warnings

import numpy as np
from metaworld.policies import ENV_POLICY_MAP

from movie_ros.core.environment import Teacher, Vector


def expert(task: str) -> Teacher:
    policy = ENV_POLICY_MAP[f"{task.removeprefix('metaworld-')}-v3"]()

    def act(observation: Vector) -> Vector:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # that the environment will clip its action
            action = policy.get_action(observation.copy())  # some experts write into what they are given
        return np.asarray(action.clip(-1, 1), np.float32)

    return act
