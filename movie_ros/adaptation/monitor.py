"""Says whether the camera still has the training view."""

from collections import deque
from statistics import median

import torch

from movie_ros.core.environment import Frame
from movie_ros.model.layers import to_images
from movie_ros.model.preparation import Preparation

SHIFTED_ABOVE = 0.04  # half image widths: 2% of the picture
FRAMES_PER_LOOK = 3
LOOKS = 7


class ViewMonitor:
    """How far the warm localiser says the work area has moved in the picture."""

    def __init__(self, preparation: Preparation, width_px: int) -> None:
        self._preparation, self._width_px = preparation, width_px
        self._distances: deque[float] = deque(maxlen=LOOKS)
        self._frames = 0
        self.shifted: bool | None = None
        self.shift_px: float | None = None

    @torch.inference_mode()
    def observe(self, frame: Frame) -> None:
        self._frames += 1
        if self._frames % FRAMES_PER_LOOK:
            return
        home = torch.eye(3)[None]
        found = self._preparation.localiser(to_images(torch.from_numpy(frame))[None], home)
        self._distances.append(self._preparation.distance(found, home).item())
        distance = median(self._distances)
        self.shifted, self.shift_px = distance > SHIFTED_ABOVE, round(distance * self._width_px / 2, 1)
