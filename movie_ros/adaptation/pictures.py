"""What raw frames say with no model: whether they are fit to learn from, and where the robot moves."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.adaptation.buffer import Span
from movie_ros.core.pairing import Transition

BLANK_BELOW_LEVELS = 6  # spread of brightness, out of 255
CHANGED_ABOVE_LEVELS = 40
SKETCH_PX, EDGE_QUANTILE, STILLEST_QUANTILE, STILL_BELOW_LEVELS = 14, 0.75, 0.15, 2.0


def picture_fault(transition: Transition, moving: bool) -> str | None:
    frame = transition.after.stack[-1]
    brightness = frame[::2, ::2].mean(-1)
    if (frame[::2, ::2].max(-1) >= 250).mean() > 0.5:
        return "The image is saturated."
    if brightness.std() < BLANK_BELOW_LEVELS:
        return "The image is blank: the lens may be covered, or face away from the scene."
    if np.array_equal(frame, transition.before.stack[-1]) and moving:
        return "The image is frozen."
    return None


def _changed_pixels(span: Span) -> NDArray[np.bool_]:
    change = np.abs(span[-1].after.stack[-1].astype(int) - span[0].before.stack[-1]).max(-1)
    return np.asarray(change > CHANGED_ABOVE_LEVELS)


def camera_moves(spans: Sequence[Span]) -> bool:
    """While a camera stands still, so do some of the picture's edges, whatever the robot does."""
    frames = [end.stack[-1] for span in spans for end in (span[0].before, span[-1].after)]
    grey = np.stack([cv2.resize(one, (SKETCH_PX, SKETCH_PX), interpolation=cv2.INTER_AREA) for one in frames]).mean(-1)
    grey *= grey.mean() / grey.mean((1, 2), keepdims=True)  # light may drift
    edges = np.hypot(*np.gradient(np.median(grey, 0)))
    spreads = grey.std(0)[edges >= np.quantile(edges, EDGE_QUANTILE)]
    return bool(np.quantile(spreads, STILLEST_QUANTILE) > STILL_BELOW_LEVELS)


def remounting_advice(spans: Iterable[Span]) -> str:
    """From where in the picture things change while the robot moves."""
    moving = np.mean(list(map(_changed_pixels, spans)), axis=0)
    if moving.mean() < 5e-4:
        return "Remount the camera: the robot is not in the picture."
    x, y = (np.average(np.linspace(-1, 1, len(mass)), weights=mass) for mass in (moving.sum(0), moving.sum(1)))
    turns = [
        words[int(place > 0)] for place, words in ((x, ("left", "right")), (y, ("up", "down"))) if abs(place) > 0.5
    ]
    if turns:
        return f"Remount the camera: turn it {' and '.join(turns)}, as the picture has it."
    return "Remount the camera: the robot is in the picture, but from too different a side or distance."
