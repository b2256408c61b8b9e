"""An xArm's gripper, through its `GripperCommand` action."""

import time
from functools import partial
from typing import Any

from rclpy.action import ActionClient

from movie_ros.core.errors import ConfigError, RobotError
from movie_ros.robots.gripper_goals import GripperGoals
from movie_ros.ros.calling import interface
from movie_ros.ros.node import ServingNode

CLOSED_RAD = 0.85  # of its drive_joint; zero is open


class Gripper:
    def __init__(self, node: ServingNode, action: str) -> None:
        try:
            self._type = interface("control_msgs/action/GripperCommand")
        except RobotError as error:
            raise ConfigError(f"arm.gripper is set. {error}") from None
        self._action = action
        self._client = ActionClient(node, self._type, action)
        self.goals = GripperGoals()

    def obstacle(self) -> str | None:
        if self._client.server_is_ready():
            return None
        return f"No gripper answers on {self._action}. Launch with add_gripper:=true, or correct arm.gripper_action."

    def forget(self) -> None:
        """A late answer to an earlier goal then counts for nothing."""
        self.goals = GripperGoals()

    def send(self, opening: float) -> None:
        if self.goals.due(opening, time.monotonic()):
            goal = self._type.Goal()
            goal.command.position = CLOSED_RAD * (1 - opening)
            self._client.send_goal_async(goal).add_done_callback(partial(_on_answer, self.goals))

    def close(self) -> None:
        self._client.destroy()


def _on_answer(goals: GripperGoals, future: Any) -> None:
    handle = future.result()
    goals.answered(accepted=handle.accepted)
    if handle.accepted:
        handle.get_result_async().add_done_callback(partial(_on_result, goals))


def _on_result(goals: GripperGoals, future: Any) -> None:
    goals.ended(future.result().status, stalled=future.result().result.stalled)
