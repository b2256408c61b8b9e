"""What a camera sends when its lens is covered, or its driver is set wrongly."""

from collections.abc import Callable

import cv2
import numpy as np

from movie_ros.core.environment import Frame

# Of a webcam that has raised its gain.
DARK_LEVEL = 14
DARK_NOISE_LEVELS = 4


def _covered(frame: Frame, noise: np.random.Generator) -> Frame:
    return noise.normal(DARK_LEVEL, DARK_NOISE_LEVELS, frame.shape).clip(0, 255).astype(np.uint8)


def _grey(frame: Frame, _: np.random.Generator) -> Frame:
    return np.dstack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)] * 3).astype(np.uint8)


def _red_and_blue_swapped(frame: Frame, _: np.random.Generator) -> Frame:
    return np.ascontiguousarray(frame[..., ::-1])


def _upside_down(frame: Frame, _: np.random.Generator) -> Frame:
    return np.ascontiguousarray(frame[::-1])


SPOILERS: dict[str, Callable[[Frame, np.random.Generator], Frame]] = {
    "cover_lens": _covered,
    "grey_picture": _grey,
    "swap_colours": _red_and_blue_swapped,
    "mirror_picture": _upside_down,
}
