"""A tool's twists as joint targets, for a controller that takes nothing else. It is handed the time."""

import numpy as np

from movie_ros.robots.chain import Chain, joint_rates
from movie_ros.robots.limiter import Coordinates

LONGEST_STEP_S = 0.04  # after a pause, the arm does not make up for lost time
POSTURE_PULL = 0.3  # radians towards the first posture, for each radian from it and each radian of motion


class JointTargets:
    """Each target is one step on from the last, so that the controller's lag costs no speed."""

    def __init__(self, chain: Chain, positions: Coordinates) -> None:
        self._chain = chain
        self._posture = self._targets = positions
        self._stepped_s: float | None = None

    def step(self, twist: Coordinates, now_s: float) -> Coordinates:
        chain = self._chain
        elapsed_s = 0.0 if self._stepped_s is None else min(now_s - self._stepped_s, LONGEST_STEP_S)
        self._stepped_s = now_s
        jacobian = chain.jacobian(self._targets)
        rates_per_s = joint_rates(jacobian, twist)
        # A spare joint would otherwise wander a little further with each job, until it met its limit.
        pull_per_s = POSTURE_PULL * np.linalg.norm(rates_per_s) * (self._posture - self._targets)
        rates_per_s += pull_per_s - np.linalg.pinv(jacobian) @ jacobian @ pull_per_s
        rates_per_s /= max(float((np.abs(rates_per_s) / chain.speeds_per_s).max()), 1.0)
        low = np.minimum(chain.low, self._targets)
        high = np.maximum(chain.high, self._targets)
        self._targets = (self._targets + rates_per_s * elapsed_s).clip(low, high)
        return self._targets
