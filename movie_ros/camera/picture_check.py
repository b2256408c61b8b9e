"""Holds a camera's pictures against one from training, and names what is wrong with them and what mends it."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame

Floats = NDArray[np.float32]

SKETCH_PX = 24  # small enough for a few pixels' move, or a robot elsewhere, to matter little
SHADING_PX = 2.0  # of a sketch: what varies more slowly than this is light, and a covered lens has that too
# In levels out of 255. The plainest shipped scene has a detail of 5.
LEAST_DETAIL_LEVELS = 1.2
LEAST_OF_TRAINING_DETAIL = 0.15
LEAST_COHERENCE = 0.4  # noise has none, and any scene over 0.9
DARKEST_SUM = 60  # of a pixel's three channels: darker ones have no colour to trust
GREY_BELOW_LEVELS = 1.5  # a codec's rounding leaves this much colour in a grey picture
COLOURED_FROM_LEVELS = 5.0  # a scene that was nearly grey in training cannot tell
SAME_VIEW_FROM = 0.55  # correlation of two sketches' details
MIRRORED_BY = 0.4  # more of it than the picture has as it is. A robot on the other side of a bare bench gives less.
# In shares of a pixel's brightness. A third less blue is 0.08.
SWAPPED_FROM = 0.015
CAST_FROM = 0.03
CAST_IN_ANY_VIEW_FROM = 0.15
SWAP_LEAVES_AT_MOST = 0.5  # of the distance from the training colours
SWAPPED_BELOW_CORRELATION = -0.3  # well below chance: what was red is now blue
QUANTILES = np.linspace(0.02, 0.98, 25)
LOOKS = 5  # in a row, so that a passing hand is no finding

BLANK = "The picture shows nothing: the lens may be covered, the light off, or the exposure far out."
GREY = (
    "The picture is grey, and a policy trained on colour will fail. Use the driver's colour topic, and its raw one "
    "if it sends YUV or Bayer, which compressed topics turn grey. If the label is wrong, set camera.encoding."
)
SWAPPED = "The picture's red and blue are swapped, compared with training. Set, or unset, camera.swap_red_blue."
CAST = (
    "The picture's colours are not those of training. Fix the white balance, in the driver or with "
    "camera.white_balance_k, and check the lights and camera.encoding."
)
MIRRORS = {"left_right": ("left to right", 1), "top_bottom": ("top to bottom", 0)}


def mirror_advice(mirror: str) -> str:
    return (
        f"The picture is mirrored {MIRRORS[mirror][0]}, compared with training. Undo that in the driver, "
        f"or set camera.mirror to {mirror} (to none, if that is set already)."
    )


def _detail(grey: Floats) -> Floats:
    sketch = cv2.resize(grey, (SKETCH_PX, SKETCH_PX), interpolation=cv2.INTER_AREA)
    detail = sketch - cv2.GaussianBlur(sketch, (0, 0), SHADING_PX)
    return np.asarray(detail - detail.mean(), np.float32)


def _correlation(first: Floats, second: Floats) -> float:
    return float((first * second).mean() / max(first.std() * second.std(), 1e-6))


def detail_levels(frame: Frame) -> float:
    """How much the picture shows. The even and the odd rows share a scene, and not their noise."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    even = _detail(grey[::2])
    odd = _detail(grey[1::2])
    return float(np.sqrt((even * odd).mean())) if _correlation(even, odd) > LEAST_COHERENCE else 0.0


@dataclass(frozen=True)
class Sketch:
    detail: Floats
    colours: Floats  # (pixels, 3)

    @classmethod
    def of(cls, frame: Frame) -> "Sketch":
        small = cv2.resize(frame, (SKETCH_PX, SKETCH_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(_detail(small.mean(2)), small.reshape(-1, 3))

    @property
    def colourfulness_levels(self) -> float:
        return float(np.quantile(np.ptp(self.colours, axis=1), 0.9))

    @property
    def hues(self) -> Floats:
        """Each channel's share of each pixel, which brightness changes little."""
        padded = self.colours + DARKEST_SUM / 3
        return np.asarray(padded / padded.sum(1, keepdims=True), np.float32)

    @property
    def warmth(self) -> Floats:
        """Red less blue, about its mean, so that a cast does not count."""
        warmth = self.hues[:, 0] - self.hues[:, 2]
        return np.asarray(warmth - warmth.mean(), np.float32)


def _palette_distance(first_hues: Floats, second_hues: Floats) -> float:
    """Wherever in the pictures the colours are."""
    first, second = (np.quantile(hues, QUANTILES, axis=0) for hues in (first_hues, second_hues))
    return float(np.abs(first - second).mean(0).max())


class PictureCheck:
    """Without a picture from training, it can tell only a blank one."""

    def __init__(self, training: Frame | None) -> None:
        self._training = None if training is None else Sketch.of(training)
        self._least_detail_levels = LEAST_DETAIL_LEVELS
        if training is not None:
            self._least_detail_levels = LEAST_OF_TRAINING_DETAIL * detail_levels(training)
        self._looks: deque[str | None] = deque(maxlen=LOOKS)
        self.finding: str | None = None

    def is_blank(self, frame: Frame) -> bool:
        return detail_levels(frame) < self._least_detail_levels

    def look(self, frame: Frame) -> None:
        """Brings `finding` up to date. A few times a second is enough."""
        self._looks.append(self._fault(frame))
        if self._looks.count(self._looks[-1]) == LOOKS:
            self.finding = self._looks[-1]

    def _fault(self, frame: Frame) -> str | None:
        if self.is_blank(frame):
            return BLANK
        if self._training is None:
            return None
        seen = Sketch.of(frame)
        return self._mirror_fault(seen, self._training) or self._colour_fault(seen, self._training)

    def _mirror_fault(self, seen: Sketch, training: Sketch) -> str | None:
        """A symmetric scene cannot tell. There, `live` finds a mirror by how the robot moves."""
        unmirrored = max(_correlation(detail, training.detail) for detail in (seen.detail, np.flip(seen.detail)))
        needed = max(SAME_VIEW_FROM, unmirrored + MIRRORED_BY)
        for mirror, (_, axis) in MIRRORS.items():
            if _correlation(np.flip(seen.detail, axis), training.detail) > needed:
                return mirror_advice(mirror)
        return None

    def _colour_fault(self, seen: Sketch, training: Sketch) -> str | None:
        if seen.colourfulness_levels < GREY_BELOW_LEVELS and training.colourfulness_levels > COLOURED_FROM_LEVELS:
            return GREY
        if _correlation(seen.detail, training.detail) > SAME_VIEW_FROM:
            swapped = _correlation(seen.warmth, training.warmth) < SWAPPED_BELOW_CORRELATION
            cast = np.abs(np.median(seen.hues - training.hues, axis=0)).max() > CAST_FROM
        else:  # a camera that has moved sees other things, and so other colours
            distance = _palette_distance(seen.hues, training.hues)
            if_swapped = _palette_distance(seen.hues[:, ::-1], training.hues)
            swapped = distance > SWAPPED_FROM and if_swapped < SWAP_LEAVES_AT_MOST * distance
            cast = distance > CAST_IN_ANY_VIEW_FROM
        if swapped:
            return SWAPPED
        return CAST if cast else None


def read_training_picture(file: Path) -> Frame | None:
    """`None` if the model has none."""
    picture = cv2.imread(str(file), cv2.IMREAD_COLOR) if file.is_file() else None
    return None if picture is None else np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)
