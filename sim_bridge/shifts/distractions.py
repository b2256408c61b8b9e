"""Changes to the picture that leave the camera where it is, and that adaptation must not mistake for a move."""

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from sim_bridge.shifts.base import Moment, Prop, Shift

OCCLUDER_DEPTH_M = 0.3


class Occluder(Shift):
    """Once an episode, something a third of the picture wide crosses it in 20 steps."""

    def paint(self, frame: Frame, moment: Moment) -> Frame:
        rng = moment.episode_rng()
        hidden = self._hidden_columns(frame.shape[1], moment.step, rng)
        return np.where(hidden[:, None], rng.integers(30, 130, 3, np.uint8), frame)

    def block(self, depth_m: NDArray[np.float32], moment: Moment) -> NDArray[np.float32]:
        hidden = self._hidden_columns(depth_m.shape[1], moment.step, moment.episode_rng())
        return np.where(hidden, np.float32(OCCLUDER_DEPTH_M), depth_m)

    def _hidden_columns(self, width_px: int, step: int, rng: np.random.Generator) -> NDArray[np.bool_]:
        right_edge = (step - rng.integers(20)) / 15
        across = (np.arange(width_px) + 0.5) / width_px
        return np.asarray((across < right_edge) & (across > right_edge - 1 / 3))


class Clutter(Shift):
    """Boxes of any colour beside the work area, moved before each episode."""

    def props(self, moment: Moment) -> list[Prop]:
        rng = moment.episode_rng()
        props = []
        for low_m, high_m in 2 * moment.rig.clutter_areas_m:
            half_size_m = rng.uniform(0.015, 0.04, 3)
            position_m = (*rng.uniform(low_m, high_m), half_size_m[2])
            props.append(Prop(position_m, tuple(half_size_m), tuple(rng.uniform(0.1, 0.9, 3))))
        return props


class Daylight(Shift):
    """Brightness drifts between 60% and 120%, warmer as it dims."""

    def paint(self, frame: Frame, moment: Moment) -> Frame:
        sun = np.sin(2 * np.pi * (moment.episode_rng().random() + moment.step / 400))
        gain = (0.9 + 0.3 * sun) * (1 + 0.08 * sun * np.array([-1, 0, 1]))
        return np.asarray((frame * gain).clip(0, 255), np.uint8)
