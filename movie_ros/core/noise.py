"""Noise for exploring."""

from collections.abc import Iterator

import numpy as np

from movie_ros.core.environment import Vector


def slow_noise(seed: int, size: int, std: float) -> Iterator[Vector]:
    """Noise that lasts about ten steps. An acceleration cap would filter faster noise out."""
    rng = np.random.default_rng([seed, 2])
    noise = rng.standard_normal(size, np.float32)
    while True:
        noise = 0.9 * noise + 0.436 * rng.standard_normal(size, np.float32)
        yield std * noise
