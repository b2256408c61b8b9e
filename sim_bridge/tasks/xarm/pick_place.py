"""Lift the green cube, which only friction holds, and leave it in the red bowl."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.xarm.cell import CENTRE_M, SPAN_M, STROKE_M, XArmCell, limits_above

CUBE_HALF_SIDE_M = 0.02
GRIPPED_OPENING = 2 * CUBE_HALF_SIDE_M / STROKE_M
MAX_CUBE_YAW_RAD = 0.25
BOWL_RADIUS_M = 0.07
BOWL_HEIGHT_M = 0.03
BOWL_STAVES = 10
WALL_M = 0.004
MIN_START_DISTANCE_M = 0.15  # from the cube to the bowl's centre, so that the open fingers clear the rim
CARRY_HEIGHT_M = 0.08
RED = 0.85, 0.12, 0.12, 1


class PickPlace(XArmCell):
    episode_steps = 150
    limits = limits_above(0.012)
    start_box_m = ((0.25, -0.1, 0.1), (0.32, 0.1, 0.16))
    grips = True

    @property
    def cube_m(self) -> Coordinates:
        return np.array(self.data.joint("cube").qpos[:3])

    def _furnish(self, scene: mujoco.MjSpec) -> None:
        bowl = scene.body("goal")
        bowl.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[BOWL_RADIUS_M, 0.001, 0], rgba=RED, contype=0, conaffinity=0
        )
        for angle_rad in np.linspace(0, 2 * np.pi, BOWL_STAVES, endpoint=False):
            bowl.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=[WALL_M / 2, BOWL_RADIUS_M * np.tan(np.pi / BOWL_STAVES), BOWL_HEIGHT_M / 2],
                pos=[BOWL_RADIUS_M * np.cos(angle_rad), BOWL_RADIUS_M * np.sin(angle_rad), BOWL_HEIGHT_M / 2],
                quat=_yawed(angle_rad),
                rgba=RED,
            )
        cube = scene.worldbody.add_body(name="cube", pos=[0.4, 0, CUBE_HALF_SIDE_M])
        cube.add_freejoint(name="cube")
        cube.add_geom(
            name="cube",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[CUBE_HALF_SIDE_M] * 3,
            mass=0.06,
            friction=[0.7, 0.005, 0.0001],
            rgba=[0.1, 0.7, 0.2, 1],
            # Stiffer than the default, under which the fingers would sink 7 mm into it.
            solref=[0.008, 1],
            solimp=[0.95, 0.99, 0.001, 0.5, 2],
            priority=1,
        )

    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        while True:
            self.data.mocap_pos[0, :2] = rng.uniform((0.45, -0.18), (0.6, 0.18))
            cube_m = rng.uniform((0.34, -0.18), (0.52, 0.18))
            if np.linalg.norm(cube_m - self.goal_m) > MIN_START_DISTANCE_M:
                break
        self.data.joint("cube").qpos[:2] = cube_m
        self.data.joint("cube").qpos[3:] = _yawed(rng.uniform(-MAX_CUBE_YAW_RAD, MAX_CUBE_YAW_RAD))

    def _judge(self) -> tuple[float, bool]:
        """The reward rises through each stage: near the cube, holding it, over the bowl, down, and let go."""
        cube_m = self.cube_m
        aside_m = float(np.linalg.norm(cube_m[:2] - self.goal_m))
        to_cube_m = float(np.linalg.norm(cube_m - self.tool_m))
        inside = aside_m < BOWL_RADIUS_M - CUBE_HALF_SIDE_M and cube_m[2] < BOWL_HEIGHT_M
        held = to_cube_m < 1.5 * CUBE_HALF_SIDE_M and abs(self.opening - GRIPPED_OPENING) < 0.1
        if inside and not held:
            return 1.0, True
        if not held:
            return -1.0 - 4 * to_cube_m, False
        over_bowl = float(np.exp(-((aside_m / 0.03) ** 2)))
        height_m = over_bowl * CUBE_HALF_SIDE_M + (1 - over_bowl) * CARRY_HEIGHT_M
        return 0.5 - 2 * aside_m - 5 * abs(float(cube_m[2]) - height_m), False

    def scene_state(self) -> Vector:
        """Tool, cube, bowl, the gripper's opening, tool to cube, and cube to bowl. Heights count twice."""
        tool, cube = ((point_m - [*CENTRE_M, 0.05]) * [1, 1, 2] for point_m in (self.tool_m, self.cube_m))
        bowl = self.goal_m - CENTRE_M
        opening = 4 * SPAN_M * (self.opening - 0.7)
        offsets_m = np.concatenate([tool, cube, bowl, [opening], 3 * (cube - tool), 2 * (bowl - cube[:2])])
        return np.asarray(offsets_m / SPAN_M, np.float32)

    def _marks_m(self) -> NDArray[np.float64]:
        return np.array([self.tool_m, self.cube_m, [*self.goal_m, 0]])


def read_scene_state(state: Vector) -> tuple[Coordinates, Coordinates, Coordinates, float]:
    """The tool's place, the cube's, the bowl's, and the gripper's opening."""
    offsets_m = state.astype(np.float64) * SPAN_M
    tool_m, cube_m = offsets_m[:6].reshape(2, 3) / [1, 1, 2] + [*CENTRE_M, 0.05]
    return tool_m, cube_m, offsets_m[6:8] + CENTRE_M, float(state[8]) / 4 + 0.7


def _yawed(angle_rad: float) -> list[float]:
    return [np.cos(angle_rad / 2), 0, 0, np.sin(angle_rad / 2)]
