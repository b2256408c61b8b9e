"""The one loop that steps a simulated task through an episode."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from movie_ros.core.environment import Environment, StepResult, Vector

NO_DELAY = (0, 0)
Actor = Callable[[int], Vector | None]  # a step's number to its action in [-1, 1], or to `None` for stop


class DelayLine:
    """Holds actions back by a number of periods that an episode's seed draws from a range."""

    def __init__(self, episode_seed: int, range_steps: tuple[int, int]) -> None:
        steps = int(np.random.default_rng([episode_seed, 1]).integers(*range_steps, endpoint=True))
        self._in_flight: deque[Vector | None] = deque([None] * steps)

    def exchange(self, action: Vector | None) -> Vector | None:
        """Takes this step's action, and gives the one that is due now."""
        self._in_flight.append(action)
        return self._in_flight.popleft()


def play_episode(
    env: Environment, seed: int, act: Actor, delay_range_steps: tuple[int, int], most_steps: int | None = None
) -> Iterator[StepResult]:
    """Resets `env` at once, so that the caller can look at the start. Each item then asks `act` and takes one step."""
    env.reset(seed)
    delay = DelayLine(seed, delay_range_steps)

    def steps() -> Iterator[StepResult]:
        for step in range(min(most_steps or env.episode_steps, env.episode_steps)):
            result = env.step(delay.exchange(act(step)))
            yield result
            if result.last:
                return

    return steps()
