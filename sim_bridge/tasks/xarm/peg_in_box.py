"""Lower the peg that hangs from the gripper into a loose, open box."""

import mujoco
import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.xarm.cell import CENTRE_M, SPAN_M, XArmCell, draw_goal_m, limits_above

PEG_BELOW_TOOL_M = 0.025  # to its centre
BOX_HALF_SIZE_M = np.array([0.065, 0.075, 0.04])
WALL_M = 0.005
SEATED_TOOL_HEIGHT_M = 0.068
SUCCESS_DISTANCE_M = 0.08  # from the peg's centre to the middle of the box's floor


class PegInBox(XArmCell):
    episode_steps = 75
    limits = limits_above(SEATED_TOOL_HEIGHT_M)
    start_box_m = ((0.2, -0.1, 0.166), (0.3, 0.1, 0.266))

    @property
    def box_m(self) -> Coordinates:
        return np.array(self.data.joint("box").qpos[:2])

    def _furnish(self, scene: mujoco.MjSpec) -> None:
        scene.site("tcp").parent.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=[0.03, 0.035, 0],
            pos=[0, 0, scene.site("tcp").pos[2] + PEG_BELOW_TOOL_M],
            mass=0.05,
            rgba=[0.5, 0.85, 0.5, 1],
            material="",
        )
        box = scene.worldbody.add_body(name="box")
        box.add_freejoint(name="box")
        for axis, side in ((0, -1), (0, 1), (1, -1), (1, 1), (2, -1)):
            half_size_m = BOX_HALF_SIZE_M.copy()
            position_m = np.array([0, 0, BOX_HALF_SIZE_M[2]])
            half_size_m[axis] = WALL_M / 2
            position_m[axis] += side * (BOX_HALF_SIZE_M[axis] - WALL_M / 2)
            box.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                size=half_size_m,
                pos=position_m,
                mass=0.1,
                friction=[0.4, 0.005, 0.0001],
                rgba=[0.85, 0.12, 0.12, 1],
                conaffinity=2 if axis < 2 else 1,  # the floor alone rests on the bench, which keeps contacts few
                contype=0 if axis < 2 else 1,
            )

    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        self.data.joint("box").qpos[:2] = draw_goal_m(rng)

    def _judge(self) -> tuple[float, bool]:
        offset_m = self.tool_m - np.append(self.box_m, WALL_M + PEG_BELOW_TOOL_M)
        aside_m = float(np.linalg.norm(offset_m[:2]))
        distance_m = float(np.linalg.norm(offset_m))
        # Going down pays only above the opening; anywhere else the peg should clear the rim.
        above_opening = float(np.exp(-((aside_m / 0.035) ** 2)))
        descent = above_opening * (1 - 4 * offset_m[2]) - (1 - above_opening) * 6 * max(0.13 - offset_m[2], 0.0)
        return descent - 4 * aside_m, distance_m < SUCCESS_DISTANCE_M

    def scene_state(self) -> Vector:
        """Tool in x and y, its height above its seat, box, and tool to box."""
        tool = self.tool_m[:2] - CENTRE_M
        box = self.box_m - CENTRE_M
        height = 2 * (self.tool_m[2:] - SEATED_TOOL_HEIGHT_M)
        return np.asarray(np.concatenate([tool, height, box, 3 * (box - tool)]) / SPAN_M, np.float32)
