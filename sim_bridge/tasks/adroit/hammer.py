"""Pick up the hammer and drive the nail into the board."""

import numpy as np

from movie_ros.core.environment import Vector
from sim_bridge.tasks.adroit.hand import AdroitHand

DRIVEN_M = 0.02
MIDDLE_M = np.array([0.0, -0.2, 0.12])
MIDDLE_BOARD_HEIGHT_M = 0.175


class Hammer(AdroitHand):
    environment = "AdroitHandHammerEnv"
    random_body = "nail_board"
    episode_steps = 125

    @property
    def _proud_m(self) -> float:
        return float(np.linalg.norm(self._site_m("S_target") - self._site_m("nail_goal")))

    def _judge(self) -> tuple[float, bool]:
        handle_m = self.data.body("Object").xpos
        head_m = self._site_m("tool")
        reach_m = np.linalg.norm(handle_m - self._site_m("S_grasp"))
        swing_m = np.linalg.norm(head_m - self._site_m("S_target"))
        lifted = np.clip((min(handle_m[2], head_m[2]) - 0.03) / 0.03, 0, 1)
        return float(0.3 * lifted - 2 * reach_m - swing_m - 10 * self._proud_m), self._proud_m <= DRIVEN_M

    def scene_state(self) -> Vector:
        """Palm, the hammer's handle, its direction and its head's, the board's height and the nail's."""
        hammer = self.data.body("Object")
        places = (self._site_m("S_grasp") - MIDDLE_M) / 0.08, (hammer.xpos - MIDDLE_M) / 0.08
        along, _, face = hammer.xmat.reshape(3, 3).T
        heights = [(self.model.body("nail_board").pos[2] - MIDDLE_BOARD_HEIGHT_M) / 0.05, self._proud_m / 0.06]
        return np.concatenate([*places, 2 * along, face, heights]).astype(np.float32)
