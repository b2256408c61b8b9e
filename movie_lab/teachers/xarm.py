"""Written controllers for the xArm tasks."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates, shortened
from sim_bridge.tasks.xarm.cell import LIMITS, SPAN_M
from sim_bridge.tasks.xarm.hammer import SUCCESS_PROUD_M
from sim_bridge.tasks.xarm.pick_place import CARRY_HEIGHT_M, CUBE_HALF_SIDE_M, GRIPPED_OPENING, read_scene_state
from sim_bridge.tasks.xarm.push import CONTACT_DISTANCE_M

# Low enough to stay damped with two periods of delay.
REACH_GAIN_PER_S = 5.0
STEER_GAIN_PER_S = 7.5
PUSH_GAIN_PER_S = 4.1
PUSH_SPEED_M_S = 0.3
ORBIT_RADIUS_M = 0.107  # clears the cube's corners
MISSED_OPENING = 0.15  # less than on the cube, by which the fingers are known to hold nothing
OPEN = np.float32(1)
CLOSED = np.float32(-1)


def _as_action(velocity_m_s: Coordinates) -> Vector:
    return shortened(velocity_m_s / LIMITS.speed_m_s, 1.0).astype(np.float32)


def reach(scene_state: Vector) -> Vector:
    """Straight to the goal, slowing as it nears."""
    tool_m, goal_m = scene_state[:4].reshape(2, 2).astype(np.float64) * SPAN_M
    return _as_action(REACH_GAIN_PER_S * (goal_m - tool_m))


def push(scene_state: Vector) -> Vector:
    """Circle the cube until behind it, then push along the line to the goal."""
    tool_m, cube_m, goal_m = scene_state[:6].reshape(3, 2).astype(np.float64) * SPAN_M
    distance_m = float(np.linalg.norm(goal_m - cube_m))
    ahead = (goal_m - cube_m) / max(distance_m, 1e-6)
    left = np.array([-ahead[1], ahead[0]])
    behind_m = (cube_m - tool_m) @ ahead
    aside_m = (tool_m - cube_m) @ left
    bearing_rad = np.arctan2(aside_m, behind_m)  # zero when straight behind

    next_rad = bearing_rad - np.clip(bearing_rad, -0.5, 0.5)
    waypoint_m = cube_m + ORBIT_RADIUS_M * (left * np.sin(next_rad) - ahead * np.cos(next_rad))
    circling_m_s = STEER_GAIN_PER_S * (waypoint_m - tool_m)
    gap_m = max(behind_m - CONTACT_DISTANCE_M, 0.0)
    pushing_m_s = ahead * min(PUSH_SPEED_M_S, PUSH_GAIN_PER_S * (distance_m + gap_m))
    pushing_m_s -= left * STEER_GAIN_PER_S * aside_m

    aligned = np.clip((0.6 - abs(bearing_rad)) / 0.3, 0, 1)
    unfinished = np.clip((distance_m - 0.015) / 0.022, 0, 1)
    return _as_action(unfinished * (aligned * pushing_m_s + (1 - aligned) * circling_m_s))


def _hover_then_descend(to_target_m: Coordinates, height_m: float, hover_m: float, tolerance_m: float) -> Vector:
    """Travel at `hover_m`, rising first if need be, and go down to zero when within `tolerance_m`."""
    distance_m = float(np.linalg.norm(to_target_m))
    astray = np.clip(2 * distance_m / tolerance_m - 1, 0, 1)
    climb_m = astray * hover_m - height_m - (1 - astray) * 0.01
    blocked = np.clip(astray * climb_m / 0.03 - 0.5, 0, 1)
    across_m_s = shortened(REACH_GAIN_PER_S * to_target_m, LIMITS.speed_m_s) * (1 - blocked)
    return _as_action(np.append(across_m_s, REACH_GAIN_PER_S * climb_m))


def peg_in_box(scene_state: Vector) -> Vector:
    """Above the opening, then down."""
    state_m = scene_state.astype(np.float64) * SPAN_M
    return _hover_then_descend(state_m[5:7] / 3, state_m[2] / 2, hover_m=0.11, tolerance_m=0.04)


def hammer(scene_state: Vector) -> Vector:
    """Above the raised nail, then down until it is home."""
    state_m = scene_state.astype(np.float64) * SPAN_M
    proud_m = state_m[7:].max() / 3
    action = _hover_then_descend(state_m[5:7] / 3, state_m[2] / 3, hover_m=proud_m + 0.03, tolerance_m=0.03)
    return np.asarray(action * min(3 * proud_m / SUCCESS_PROUD_M, 1.0), np.float32)


def pick_place(scene_state: Vector) -> Vector:
    """Down over the cube, close, across above the rim, down into the bowl, open, and up."""
    tool_m, cube_m, bowl_m, opening = read_scene_state(scene_state)
    to_cube_m = cube_m - tool_m
    to_bowl_m = bowl_m - cube_m[:2]
    height_m = tool_m[2] - CUBE_HALF_SIDE_M
    hover_m = CARRY_HEIGHT_M - CUBE_HALF_SIDE_M
    rise = _as_action(np.array([0, 0, REACH_GAIN_PER_S * (hover_m - height_m)]))
    if np.linalg.norm(to_cube_m) < 0.03 and -MISSED_OPENING < opening - GRIPPED_OPENING < 0.06:
        lowered = np.linalg.norm(to_bowl_m) < 0.025 and height_m < 0.015
        return np.append(_hover_then_descend(to_bowl_m, height_m, hover_m, 0.035), OPEN if lowered else CLOSED)
    if np.linalg.norm(to_bowl_m) < 0.05 or opening < GRIPPED_OPENING - MISSED_OPENING:  # done, or closed on nothing
        return np.append(rise, OPEN)
    astride = np.linalg.norm(to_cube_m[:2]) < 0.02 and height_m < 0.015
    return np.append(_hover_then_descend(to_cube_m[:2], height_m, hover_m, 0.03), CLOSED if astride else OPEN)
