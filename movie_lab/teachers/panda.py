"""Written controllers for robosuite's Panda. They keep no memory: the scene tells each phase from the next."""

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import shortened
from sim_bridge.tasks.robosuite.panda import GRIP_ON_LEVER_M, SPAN_M, STEP_M, STEP_RAD

MOVE_GAIN = 1.2
TURN_GAIN = 0.8
LIFTED_M = 0.13
STANDOFF_M = 0.07
TURNED_RAD = 1.45
OPENED_RAD = 0.4


def _below(value: float, wholly: float, not_at_all: float) -> float:
    return float(np.interp(value, [wholly, not_at_all], [1, 0]))


def _action(move_m: NDArray[np.float64], turn_rad: NDArray[np.float64], closing: float) -> Vector:
    parts = shortened(MOVE_GAIN * move_m / STEP_M, 1.0), shortened(TURN_GAIN * turn_rad / STEP_RAD, 0.5)
    return np.concatenate([*parts, [2 * closing - 1]], dtype=np.float32)


def lift(scene_state: Vector) -> Vector:
    """Hover over the cube, go down round it, close, and raise it."""
    tool, turn_rad, (gap,), to_cube = np.split(scene_state.astype(np.float64), [3, 6, 7])
    to_cube_m = to_cube * SPAN_M / 2
    above = _below(float(np.linalg.norm(to_cube_m[:2])), 0.012, 0.035)
    around = _below(float(np.linalg.norm(to_cube_m)), 0.016, 0.032)
    held = around * _below(gap, 0.62, 0.85)
    reach_m = to_cube_m + np.array([0, 0, (1 - above) * STANDOFF_M - 0.003])
    raise_m = np.array([0, 0, LIFTED_M]) - tool * SPAN_M
    return _action(held * shortened(raise_m, 0.03) + (1 - held) * reach_m, turn_rad, around)


def door(scene_state: Vector) -> Vector:
    """Turn to face the lever, take it between the fingers, press it down and pull."""
    _, turn_rad, (gap,), to_grip, angles = np.split(scene_state.astype(np.float64), [3, 6, 7, 10])
    to_grip_m = to_grip * SPAN_M / 2
    (panel_rad, hinge_rad, latch_rad) = angles / (2, 4, 1)
    panel, latch = (cv2.Rodrigues(np.array(one))[0] for one in ((0, 0, np.pi + panel_rad), (0, float(latch_rad), 0)))
    _, inward, upward = (panel @ latch).T
    aside_m = float(np.linalg.norm(to_grip_m - inward * (to_grip_m @ inward)))
    facing = _below(aside_m, 0.02, 0.05) * _below(float(np.linalg.norm(turn_rad)), 0.4, 0.8)
    around = _below(float(np.linalg.norm(to_grip_m)), 0.025, 0.045)
    held = around * _below(gap, 0.65, 0.9)
    free = 1 - _below(hinge_rad, 0.08, 0.15)  # the latch has passed the post
    press_rad = held * (1 - free) * min(0.5, 1.5 * (TURNED_RAD - latch_rad))
    pull_m = held * max(free, 1 - _below(latch_rad, 1.0, 1.25)) * min(0.03, 0.3 * (OPENED_RAD - hinge_rad))
    move_m = to_grip_m - inward * ((1 - facing) * STANDOFF_M + pull_m) - upward * press_rad * GRIP_ON_LEVER_M[0]
    return _action(move_m, turn_rad + inward * press_rad / 2, around)
