"""What raw frames say with no model: whether they are fit to learn from, and where the robot moves.

Levels are of brightness, out of 255.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.adaptation.buffer import Span
from movie_ros.core.pairing import Transition

BLANK_BELOW_LEVELS = 6  # a spread this small is little more than a sensor's noise
SATURATED_LEVEL = 250
SATURATED_ABOVE_SHARE = 0.5  # a window or a lamp in the picture is no fault
CHANGED_ABOVE_LEVELS = 40  # far above noise and drifting light, so that only moving things count

THUMBNAIL_PX = 14  # so coarse that noise averages out
EDGE_QUANTILE = 0.75  # flat parts look still under any camera, so only the sharpest quarter is asked
STILLEST_QUANTILE = 0.15  # the robot may move most of those edges
STILL_BELOW_LEVELS = 2.0  # noise alone leaves less than this in a thumbnail

ROBOT_IN_VIEW_ABOVE_SHARE = 5e-4  # three or four pixels of 84 x 84
OFF_CENTRE_ABOVE = 0.5  # in half picture sides: outside the middle half


def picture_fault(transition: Transition, moving: bool) -> str | None:
    """Why the newest frame is unfit to learn from, if it is. `moving` says whether the robot was."""
    frame = transition.after.stack[-1]
    some_pixels = frame[::2, ::2]
    if (some_pixels.max(-1) >= SATURATED_LEVEL).mean() > SATURATED_ABOVE_SHARE:
        return "The image is saturated."
    if some_pixels.mean(-1).std() < BLANK_BELOW_LEVELS:
        return "The image is blank: the lens may be covered, or face away from the scene."
    if moving and np.array_equal(frame, transition.before.stack[-1]):
        return "The image is frozen."
    return None


def camera_moves(spans: Sequence[Span]) -> bool:
    """While a camera stands still, so do some of the picture's edges, whatever the robot does."""
    frames = [end.stack[-1] for span in spans for end in (span[0].before, span[-1].after)]
    thumbnails = [cv2.resize(frame, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA) for frame in frames]
    grey = np.stack(thumbnails).mean(-1)
    grey *= grey.mean() / grey.mean((1, 2), keepdims=True)  # light may drift
    sharpness = np.hypot(*np.gradient(np.median(grey, 0)))
    edge_spreads = grey.std(0)[sharpness >= np.quantile(sharpness, EDGE_QUANTILE)]
    return bool(np.quantile(edge_spreads, STILLEST_QUANTILE) > STILL_BELOW_LEVELS)


def remounting_advice(spans: Iterable[Span]) -> str:
    """From where in the picture things change while the robot moves."""
    change = np.mean([_changed_pixels(span) for span in spans], axis=0)
    if change.mean() < ROBOT_IN_VIEW_ABOVE_SHARE:
        return "Remount the camera: the robot is not in the picture."
    turns = []
    if abs(x := _centre_of(change.sum(0))) > OFF_CENTRE_ABOVE:
        turns.append("right" if x > 0 else "left")
    if abs(y := _centre_of(change.sum(1))) > OFF_CENTRE_ABOVE:
        turns.append("down" if y > 0 else "up")
    if turns:
        return f"Remount the camera: turn it {' and '.join(turns)}, as the picture has it."
    return "Remount the camera: the robot is in the picture, but from too different a side or distance."


def _changed_pixels(span: Span) -> NDArray[np.bool_]:
    change = np.abs(span[-1].after.stack[-1].astype(int) - span[0].before.stack[-1]).max(-1)
    return np.asarray(change > CHANGED_ABOVE_LEVELS)


def _centre_of(weights: NDArray[np.float64]) -> float:
    """From -1 at the first to 1 at the last."""
    return float(np.average(np.linspace(-1, 1, len(weights)), weights=weights))
