"""Drive home whichever of four nails stands proud, with a hammer fixed in the gripper."""

import mujoco
import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from sim_bridge.tasks.xarm.cell import CENTRE_M, SPAN_M, XArmCell, limits_above

BOARD_TOP_M = 0.09
NAIL_HEAD_M = 0.004
NAIL_TRAVEL_M = 0.041
NAIL_OFFSETS_M = np.array([[0.025, 0.077], [-0.025, 0.033], [-0.025, -0.033], [0.025, -0.077]])
NAIL_COLOURS = ((0.1, 0.65, 0.1), (0.9, 0.1, 0.1), (1.0, 0.5, 0.0), (0.95, 0.9, 0.1))
FACE_FROM_TOOL_M = np.array([0.07, 0.0, -0.03])
DRIVEN_TOOL_HEIGHT_M = BOARD_TOP_M + NAIL_HEAD_M - FACE_FROM_TOOL_M[2]
SUCCESS_PROUD_M = 0.01
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER


class Hammer(XArmCell):
    episode_steps = 75
    limits = limits_above(DRIVEN_TOOL_HEIGHT_M)
    start_box_m = ((0.2, -0.1, 0.13), (0.3, 0.1, 0.22))

    @property
    def proud_m(self) -> Coordinates:
        """How far each nail stands above its goal."""
        return np.array(self.data.qpos[-len(NAIL_OFFSETS_M) :]).clip(0)

    def _furnish(self, scene: mujoco.MjSpec) -> None:
        # The flange points down, so its z is the world's reversed.
        ahead_m = FACE_FROM_TOOL_M[0]
        tool_z_m = scene.site("tcp").pos[2]
        face_z_m = tool_z_m - FACE_FROM_TOOL_M[2]
        for ends_m, radius_m in (
            ([-0.03, 0, tool_z_m - 0.005, ahead_m, 0, tool_z_m - 0.005], 0.009),
            ([ahead_m, 0, face_z_m - 0.06, ahead_m, 0, face_z_m], 0.02),
        ):
            scene.site("tcp").parent.add_geom(
                type=CYLINDER, fromto=ends_m, size=[radius_m, 0, 0], mass=0.05, rgba=[0.7, 0.08, 0.08, 1], material=""
            )
        board = scene.body("goal")
        half_size_m = [0.045, 0.1, BOARD_TOP_M / 2]
        board.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=half_size_m,
            pos=[0, 0, half_size_m[2]],
            rgba=[0.2, 0.75, 0.8, 1],
            conaffinity=0,
        )
        for offset_m, colour in zip(NAIL_OFFSETS_M, NAIL_COLOURS, strict=True):
            nail = board.add_body(pos=[*offset_m, BOARD_TOP_M], gravcomp=1)
            nail.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, range=[0, NAIL_TRAVEL_M], frictionloss=10, armature=0.5)
            for low_m, high_m, radius_m in ((-NAIL_TRAVEL_M, 0, 0.006), (0, NAIL_HEAD_M, 0.014)):
                ends_m = [0, 0, low_m, 0, 0, high_m]
                nail.add_geom(type=CYLINDER, fromto=ends_m, size=[radius_m, 0, 0], rgba=[*colour, 1], conaffinity=0)

    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        self.data.mocap_pos[0, :2] = rng.uniform((0.47, -0.1), (0.57, 0.1))
        self.data.qpos[-1 - rng.integers(len(NAIL_OFFSETS_M))] = NAIL_TRAVEL_M

    def _to_nail_m(self) -> Coordinates:
        """From the hammer's face to the proud nail in x and y. It fades to nothing as that goes home."""
        offset_m = self.goal_m + NAIL_OFFSETS_M[self.proud_m.argmax()] - (self.tool_m + FACE_FROM_TOOL_M)[:2]
        return np.asarray(offset_m * min(self.proud_m.max() / SUCCESS_PROUD_M, 1.0))

    def _judge(self) -> tuple[float, bool]:
        proud_m = float(self.proud_m.max())
        aside_m = float(np.linalg.norm(self._to_nail_m()))
        clearance_m = self.tool_m[2] - DRIVEN_TOOL_HEIGHT_M - proud_m
        # Going down pays only above the nail; anywhere else the hammer should clear it.
        above_nail = float(np.exp(-((aside_m / 0.02) ** 2)))
        descent = above_nail * (0.5 - 4 * clearance_m) - (1 - above_nail) * 6 * max(0.02 - clearance_m, 0.0)
        return descent - 4 * aside_m - 20 * proud_m, proud_m < SUCCESS_PROUD_M

    def scene_state(self) -> Vector:
        """Tool in x and y, its height above a driven nail, board, face to nail, and each nail's height."""
        tool = self.tool_m[:2] - CENTRE_M
        board = self.goal_m - CENTRE_M
        height = 3 * (self.tool_m[2:] - DRIVEN_TOOL_HEIGHT_M)
        offsets_m = np.concatenate([tool, height, board, 3 * self._to_nail_m(), 3 * self.proud_m])
        return np.asarray(offsets_m / SPAN_M, np.float32)
