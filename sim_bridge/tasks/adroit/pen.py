"""Turn the pen in the hand until it points as commanded."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.adroit.hand import AdroitHand, xyz

HELD_WITHIN_M = 0.075
ALIGNED_COSINE = 0.95
FINGERTIPS = ("S_fftip", "S_mftip", "S_lftip", "S_thtip")


class Pen(AdroitHand):
    environment = "AdroitHandPenEnv"
    random_body = "target"
    episode_steps = 50
    extra_channels = xyz("goal_direction", "1")

    def _direction(self, body: str) -> Coordinates:
        return np.array(self.data.body(body).xmat[2::3])

    def _offset_m(self, place_m: Coordinates) -> Coordinates:
        return place_m - self._site_m("eps_ball")

    def _extras(self) -> Coordinates:
        return self._direction("target")

    def _judge(self) -> tuple[float, bool]:
        distance_m = float(np.linalg.norm(self._offset_m(self.data.body("Object").xpos)))
        cosine = float(self._direction("Object") @ self._direction("target"))
        reward = 0.5 * cosine + np.exp(10 * (cosine - 1)) - 1 if distance_m < HELD_WITHIN_M else -1.5
        return float(reward), distance_m <= HELD_WITHIN_M and cosine >= ALIGNED_COSINE

    def scene_state(self) -> Vector:
        """The pen's place and direction, and the heights of four fingertips. A dropped pen is just far away."""
        place = (self._offset_m(self.data.body("Object").xpos) / 0.04).clip(-2.5, 2.5)
        tips = [self._offset_m(self._site_m(name))[2] / 0.06 for name in FINGERTIPS]
        return np.concatenate([place, 2 * self._direction("Object"), tips]).astype(np.float32)
