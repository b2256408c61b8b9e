"""Says whether the camera still has the training view."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import torch

from movie_ros.core.environment import Frame
from movie_ros.core.names import ViewState
from movie_ros.model.layers import to_images
from movie_ros.model.preparation import Preparation
from movie_ros.view.corrector import Correction
from movie_ros.view.reference import Reference

SHIFTED_ABOVE = 0.04  # in half image widths. At 84 px that is 1.7 px, just clear of the localiser's own error.
# The median of these looks ignores a passing flicker, and still tells a move within half a second at 25 Hz.
FRAMES_PER_LOOK = 3
LOOKS = 7


def same_view_px(width_px: int) -> float:
    """Two views of this width count as one if they are no further apart than this."""
    return SHIFTED_ABOVE * width_px / 2


@dataclass(frozen=True)
class ViewReading:
    """Whether the camera has left the training view, and how far in the model's pixels. `None` is unknown."""

    shifted: bool | None = None
    shift_px: float | None = None


@dataclass(frozen=True)
class CorrectorReading:
    """What a corrector in front of the model does to the frames. Its lengths are in a picture `width_px` wide."""

    state: ViewState
    shift_px: float | None
    residual_px: float | None
    width_px: int
    in_3d: bool = False  # its reference can give the camera's pose
    concern: str | None = None  # why a policy may fail on its picture all the same

    @classmethod
    def of(cls, correction: Correction, reference: Reference) -> "CorrectorReading":
        concern = correction.outlook.concern if correction.outlook else None
        in_3d = reference.workcell is not None
        return cls(correction.state, correction.shift_px, correction.residual_px, reference.size[0], in_3d, concern)

    @property
    def shifted(self) -> bool:
        return self.state == "approximate" or not self._within_same_view(self.shift_px)

    @property
    def confirmed(self) -> bool:
        """Whether the corrected picture was measured to be the training view."""
        return self._within_same_view(self.residual_px)

    def _within_same_view(self, length_px: float | None) -> bool:
        return length_px is not None and length_px <= same_view_px(self.width_px)


class ViewMonitor:
    """How far the warm localiser says the work area has moved in the picture."""

    def __init__(self, preparation: Preparation, width_px: int) -> None:
        self._preparation = preparation
        self._width_px = width_px
        self._distances: deque[float] = deque(maxlen=LOOKS)
        self._frames = 0
        self.reading = ViewReading()

    @torch.inference_mode()
    def observe(self, frame: Frame) -> None:
        self._frames += 1
        if self._frames % FRAMES_PER_LOOK:
            return
        home = torch.eye(3)[None]
        found = self._preparation.localiser(to_images(torch.from_numpy(frame))[None], home)
        self._distances.append(self._preparation.distance(found, home).item())
        distance = median(self._distances)
        self.reading = ViewReading(distance > SHIFTED_ABOVE, round(distance * self._width_px / 2, 1))
