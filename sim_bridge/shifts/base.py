"""What a shift may change."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from sim_bridge.shifts.look import Look
from sim_bridge.shifts.view import Rig, View


@dataclass(frozen=True)
class Moment:
    rig: Rig
    step: int  # since the episode began
    rng: np.random.Generator  # for draws that differ at each step
    episode_seed: int

    def episode_rng(self) -> np.random.Generator:
        """Gives the same draws at every step of an episode."""
        return np.random.default_rng([self.episode_seed, 3])


@dataclass(frozen=True)
class Prop:
    """A box that is seen but never touched."""

    position_m: tuple[float, ...]
    half_size_m: tuple[float, ...]
    rgb: tuple[float, ...]


class Shift:
    """The base of every shift. By itself it changes nothing, which is shift `none`."""

    def move(self, view: View, moment: Moment) -> View:
        return view

    def dress(self, look: Look, moment: Moment) -> Look:
        return look

    def props(self, moment: Moment) -> list[Prop]:
        return []

    def paint(self, frame: Frame, moment: Moment) -> Frame:
        """Change the rendered picture, before sensor noise."""
        return frame

    def block(self, depth_m: NDArray[np.float32], moment: Moment) -> NDArray[np.float32]:
        """Put into the depth image whatever `paint` puts before the camera."""
        return depth_m
