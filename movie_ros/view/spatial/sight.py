"""One frame with its depth and the arm's shape, as the pose is measured in it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from movie_ros.view.geometry import Floats, Picture
from movie_ros.view.spatial.arm import Shell
from movie_ros.view.spatial.palette import Palette

BLUR_STEPS = 0.6  # the blur's standard deviation, in the steps that a picture is read at


class Blurs:
    """An image, blurred to be read at steps of any length."""

    def __init__(self, image: Floats) -> None:
        self._image = image
        self._by_step: dict[int, Floats] = {}

    def at(self, step_px: int) -> Floats:
        if step_px not in self._by_step:  # two threads may both make it, and get the same
            side = 2 * step_px + 1
            self._by_step[step_px] = np.asarray(cv2.GaussianBlur(self._image, (side, side), BLUR_STEPS * step_px))
        return self._by_step[step_px]


@dataclass(frozen=True, eq=False)
class Sight:
    filmed: Picture
    nearness: Floats | None  # without depth, None
    arm: Shell | None  # without joints, None
    palette: Palette | None
    light: Floats = field(default_factory=lambda: np.ones(3))  # of each colour, as a multiple of the footage's

    @cached_property
    def picture(self) -> Picture:
        """In the footage's light."""
        return np.asarray(cv2.transform(self.filmed, np.diag(1 / self.light)), np.uint8)

    @cached_property
    def colours(self) -> Blurs:
        return Blurs(self.picture.astype(np.float32))

    @cached_property
    def armness(self) -> Blurs:
        """For each pixel, the chance that it shows the arm."""
        blank = np.zeros(self.filmed.shape[:2], np.float32)
        return Blurs(self.palette.chances(self.picture) if self.palette else blank)
