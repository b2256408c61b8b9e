"""The stand-in's gripper, behind a trajectory controller of its own, as xarm_ros2 has it for a simulated arm."""

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from movie_ros.robots.settings import ArmSettings
from movie_ros.ros.node import ServingNode
from sim_bridge.standin.trajectory_controller import TrajectoryController
from sim_bridge.tasks.xarm.cell import XArmCell


class Fingers:
    def __init__(self, node: ServingNode, cell: XArmCell, settings: ArmSettings, tick_s: float) -> None:
        self._cell = cell
        self._settings = settings
        self._tick_s = tick_s
        self._controller = TrajectoryController([settings.gripper_joint], tick_s)
        if settings.gripper:
            node.create_subscription(JointTrajectory, settings.gripper_topic, self._controller.hear, 1)

    def tick(self, time_s: float) -> dict[str, float]:
        """Returns the joint that the driver reports, if the cell has a gripper."""
        settings = self._settings
        if not settings.gripper:
            return {}
        position = settings.gripper_position(self._cell.opening)
        (target,) = self._controller.update(time_s, np.array([position]))
        self._cell.grip(settings.opening_of(target), self._tick_s)
        return {settings.gripper_joint: position}
