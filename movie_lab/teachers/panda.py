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
DEEPER_M = 0.008  # than the grip, so that fingers that stop short of it still hold
TURNED_RAD = 1.45
OPENED_RAD = 0.43  # past the stop, so that it leans on that


def _below(value: float, wholly: float, not_at_all: float) -> float:
    return float(np.interp(value, [wholly, not_at_all], [1, 0]))


def _not_empty(gap: float) -> float:
    """So that fingers that have closed on nothing open again."""
    return 1 - _below(gap, 0.2, 0.35)


def _action(move_m: NDArray[np.float64], turn_rad: NDArray[np.float64], closing: float) -> Vector:
    parts = shortened(MOVE_GAIN * move_m / STEP_M, 1.0), shortened(TURN_GAIN * turn_rad / STEP_RAD, 0.5)
    return np.concatenate([*parts, [2 * closing - 1]], dtype=np.float32)


def lift(scene_state: Vector) -> Vector:
    """Hover over the cube, go down round it, close, and raise it."""
    tool, turn_rad, (gap,), to_cube = np.split(scene_state.astype(np.float64), [3, 6, 7])
    to_cube_m = to_cube * SPAN_M / 2
    above = _below(float(np.linalg.norm(to_cube_m[:2])), 0.012, 0.035)
    around = _below(float(np.linalg.norm(to_cube_m)), 0.016, 0.032)
    around *= _not_empty(gap)
    held = around * _below(gap, 0.62, 0.85)
    reach_m = to_cube_m + np.array([0, 0, (1 - above) * STANDOFF_M - DEEPER_M])
    raise_m = np.array([0, 0, LIFTED_M]) - tool * SPAN_M
    return _action(held * shortened(raise_m, 0.03) + (1 - held) * reach_m, turn_rad, around)


def door(scene_state: Vector) -> Vector:
    """Turn to face the lever, take it between the fingers, press it down and pull.

    It keeps the lever down: with that level again, an open door looks too like a shut one.
    """
    _, turn_rad, (gap,), to_grip, angles = np.split(scene_state.astype(np.float64), [3, 6, 7, 10])
    to_grip_m = to_grip * SPAN_M / 2
    (panel_rad, hinge_rad, latch_rad) = angles / (2, 4, 1)
    panel, latch = (cv2.Rodrigues(np.array(one))[0] for one in ((0, 0, np.pi + panel_rad), (0, float(latch_rad), 0)))
    along, inward, upward = (panel @ latch).T
    along_m, depth_m, above_m = (float(to_grip_m @ axis) for axis in (along, inward, upward))
    astride = _below(depth_m, 0.016, 0.026) * _below(abs(above_m), 0.025, 0.04)
    astride *= _below(abs(along_m), 0.04, 0.06) * _not_empty(gap)

    # A fingertip that butts on the lever drags it along. So aim for where it rests, and back off until it is there.
    to_rest_m = to_grip_m + panel @ (GRIP_ON_LEVER_M - latch @ GRIP_ON_LEVER_M)
    rest_turn_rad = turn_rad - inward * latch_rad
    facing = _below(abs(to_rest_m[2]), 0.012, 0.03) * _below(abs(along_m), 0.03, 0.06)
    facing *= _below(float(np.linalg.norm(rest_turn_rad)), 0.3, 0.6) * _below(abs(latch_rad), 0.15, 0.35)
    facing *= 1 - _below(gap, 0.7, 0.85)
    back_m = (1 - facing) * STANDOFF_M - DEEPER_M
    approach = _action(to_rest_m - inward * back_m, rest_turn_rad, 0)

    held = _below(gap, 0.65, 0.9)
    free = 1 - _below(hinge_rad, 0.08, 0.15)  # the latch has passed the post
    press_rad = held * min(0.5, 1.5 * (TURNED_RAD - latch_rad))
    unlatched = max(free, 1 - _below(latch_rad, 1.0, 1.25))
    pull_m = held * unlatched * min(0.035, 0.4 * (OPENED_RAD - hinge_rad)) - (1 - held) * DEEPER_M
    move_m = to_grip_m - inward * pull_m - upward * press_rad * GRIP_ON_LEVER_M[0]
    work = _action(move_m, turn_rad + inward * press_rad / 2, 1)
    return np.asarray(astride * work + (1 - astride) * approach, np.float32)
