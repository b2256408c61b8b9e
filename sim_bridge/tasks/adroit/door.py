"""Turn the latch and swing the door open."""

import numpy as np

from movie_ros.core.environment import Vector
from sim_bridge.tasks.adroit.hand import AdroitHand

OPEN_RAD = 1.0
MIDDLE_FRAME_M = np.array([-0.25, 0.3, 0.3])
MIDDLE_PALM_M = np.array([0.0, 0.0, 0.25])


class Door(AdroitHand):
    environment = "AdroitHandDoorEnv"
    random_body = "frame"
    episode_steps = 100

    def _judge(self) -> tuple[float, bool]:
        hinge_rad = self._angle_rad("door_hinge")
        reach_m = float(np.linalg.norm(self._site_m("S_handle") - self._site_m("S_grasp")))
        unlatched = max(self._angle_rad("latch") / 1.8, min(hinge_rad / 0.3, 1.0))
        return hinge_rad + 0.4 * unlatched - reach_m - 1, hinge_rad >= OPEN_RAD

    def scene_state(self) -> Vector:
        """Frame, palm, palm to handle, latch and hinge."""
        frame_m = self.model.body("frame").pos
        palm_m = self._site_m("S_grasp")
        lengths = (frame_m - MIDDLE_FRAME_M) / 0.05, (palm_m - MIDDLE_PALM_M) / 0.12
        angles = [self._angle_rad("latch"), 1.5 * self._angle_rad("door_hinge")]
        return np.concatenate([*lengths, (self._site_m("S_handle") - palm_m) / 0.12, angles]).astype(np.float32)
