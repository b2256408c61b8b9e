"""Bring the gripper over the red disc and stay there."""

import mujoco
import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.xarm.cell import CENTRE_M, SPAN_M, SUCCESS_RADIUS_M, XArmCell, add_goal_disc, draw_goal_m


class Reach(XArmCell):
    episode_steps = 50

    def _furnish(self, scene: mujoco.MjSpec) -> None:
        add_goal_disc(scene)

    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        self.data.mocap_pos[0, :2] = draw_goal_m(rng)

    def _judge(self) -> tuple[float, bool]:
        distance_m = float(np.linalg.norm(self.goal_m - self.tool_m))
        return -5 * distance_m, distance_m < SUCCESS_RADIUS_M

    def scene_state(self) -> Vector:
        """Tool, goal, and tool to goal."""
        tool = self.tool_m - CENTRE_M
        goal = self.goal_m - CENTRE_M
        return np.asarray(np.concatenate([tool, goal, 2 * (goal - tool)]) / SPAN_M, np.float32)
