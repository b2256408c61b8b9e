"""A task of your own, as a Gymnasium environment: drive a gantry's blue carriage onto the red mark.

PYTHONPATH=examples movie-ros train --task gantry:Gantry --out out/models/gantry
"""

from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

SIDE_PX = 128
STEPS = 25
PERIOD_S = 0.1


class Gantry(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 1 / PERIOD_S}  # noqa: RUF012
    action_space = Box(-1.0, 1.0, (2,))  # velocity, in m/s
    observation_space = Dict(robot_state=Box(-0.5, 0.5, (2,)))

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.carriage_m, self.mark_m = self.np_random.uniform(-0.4, 0.4, (2, 2)).astype(np.float32)
        self.steps = 0
        return {"robot_state": self.carriage_m}, {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.carriage_m = np.clip(self.carriage_m + PERIOD_S * action, -0.5, 0.5)
        self.steps += 1
        distance_m = float(np.linalg.norm(self.mark_m - self.carriage_m))
        reward = 1 - float(np.tanh(3 * distance_m))
        return {"robot_state": self.carriage_m}, reward, False, self.steps == STEPS, {"success": distance_m < 0.1}

    def render(self) -> np.ndarray:
        picture = np.full((SIDE_PX, SIDE_PX, 3), 30, np.uint8)
        cv2.rectangle(picture, (10, 10), (SIDE_PX - 11, SIDE_PX - 11), (110, 110, 110), 2)
        for place_m, radius_px, colour in ((self.mark_m, 13, (240, 40, 40)), (self.carriage_m, 10, (60, 140, 255))):
            cv2.circle(picture, np.round(SIDE_PX * (0.5 + 0.8 * place_m)).astype(int).tolist(), radius_px, colour, -1)
        return picture
