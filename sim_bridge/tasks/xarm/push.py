"""Push the green cube onto the red disc and leave it there."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.xarm.cell import CENTRE_M, SPAN_M, SUCCESS_RADIUS_M, XArmCell, add_goal_disc, draw_goal_m

CUBE_HALF_SIDE_M = 0.035
CONTACT_DISTANCE_M = 0.052  # tool to cube centre while pushing
MIN_START_DISTANCE_M = 0.1
ARRIVAL_WIDTH_M = 0.045


class Push(XArmCell):
    # Twice the paper's length: the arm is capped at less than a third of the paper's speed.
    episode_steps = 100

    @property
    def cube_m(self) -> Coordinates:
        return np.array(self.data.joint("cube").qpos[:2])

    def _furnish(self, scene: mujoco.MjSpec) -> None:
        add_goal_disc(scene)
        cube = scene.worldbody.add_body(name="cube", pos=[0.4, 0, CUBE_HALF_SIDE_M])
        cube.add_freejoint(name="cube")
        cube.add_geom(
            name="cube",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[CUBE_HALF_SIDE_M] * 3,
            mass=0.4,
            friction=[0.4, 0.005, 0.0001],
            rgba=[0.1, 0.7, 0.2, 1],
        )

    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        while True:
            self.data.mocap_pos[0, :2] = draw_goal_m(rng)
            cube_m = rng.uniform((0.27, -0.2), (0.465, 0.2))
            if min(np.linalg.norm(cube_m - self.goal_m), np.linalg.norm(cube_m - tool_m)) > MIN_START_DISTANCE_M:
                break
        self.data.joint("cube").qpos[:2] = cube_m

    def _judge(self) -> tuple[float, bool]:
        to_goal_m = self.goal_m - self.cube_m
        distance_m = float(np.linalg.norm(to_goal_m))
        stance_m = self.cube_m - CONTACT_DISTANCE_M * to_goal_m / max(distance_m, 1e-6)
        # Standing behind the cube matters only while there is something left to push.
        misplacement_m = float(np.linalg.norm(self.tool_m - stance_m)) * min(1.0, distance_m / SUCCESS_RADIUS_M)
        # Without this the last centimetres pay too little, and the planner stops short.
        arrival = float(np.exp(-((distance_m / ARRIVAL_WIDTH_M) ** 2)))
        return arrival - 5 * distance_m - 3 * misplacement_m, distance_m < SUCCESS_RADIUS_M

    def scene_state(self) -> Vector:
        """Tool, cube, goal, tool to cube, and cube to goal. The cube's yaw is too small to see."""
        tool, cube, goal = (point - CENTRE_M for point in (self.tool_m, self.cube_m, self.goal_m))
        offsets_m = np.concatenate([tool, cube, goal, 3 * (cube - tool), 2 * (goal - cube)])
        return np.asarray(offsets_m / SPAN_M, np.float32)

    def _marks_m(self) -> NDArray[np.float64]:
        """On the bench, where a warp keeps them in place."""
        return np.pad([self.tool_m, self.cube_m, self.goal_m], ((0, 0), (0, 1)))
