"""A gripper, through its action or through a trajectory controller of its own."""

import math
import time
from functools import partial
from typing import Any, Protocol

import numpy as np
from rclpy.action import ActionClient
from trajectory_msgs.msg import JointTrajectory

from movie_ros.core.errors import ConfigError, RobotError
from movie_ros.robots.driver import Duty
from movie_ros.robots.gripper_goals import GripperGoals, is_news
from movie_ros.robots.settings import ArmSettings
from movie_ros.ros.calling import interface
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch
from movie_ros.ros.trajectory import trajectory_message

ACTION_TYPES = {
    "gripper_command": "control_msgs/action/GripperCommand",
    "parallel_gripper_command": "control_msgs/action/ParallelGripperCommand",
}
TRAVEL_S = 0.1


class Gripper(Protocol):
    """An opening is 0 when closed and 1 when open."""

    def obstacle(self) -> str | None: ...

    def send(self, opening: float) -> None:
        """NaN leaves it as it is."""

    def fault(self, now_s: float, joint_heard_s: float, opening: float) -> str | None:
        """`opening` is as measured, or NaN."""

    def forget(self) -> None: ...

    def close(self) -> None: ...


class ActionGripper:
    def __init__(self, node: ServingNode, settings: ArmSettings) -> None:
        try:
            self._type = interface(ACTION_TYPES[settings.gripper_interface])
        except RobotError as error:
            raise ConfigError(f"arm.gripper is set. {error}") from None
        self._settings = settings
        self._client = ActionClient(node, self._type, settings.gripper_action)
        self.forget()

    def obstacle(self) -> str | None:
        if self._client.server_is_ready():
            return None
        settings = self._settings
        remedy = "Start it, or check arm.gripper_interface," if settings.tool_link else "Launch with add_gripper:=true,"
        return f"No gripper answers on {settings.gripper_action}. {remedy} or correct arm.gripper_action."

    def send(self, opening: float) -> None:
        if not self._goals.due(opening, time.monotonic()):
            return
        settings = self._settings
        goal = self._type.Goal()
        if settings.gripper_interface == "gripper_command":
            goal.command.position = settings.gripper_position(opening)
            goal.command.max_effort = settings.gripper_effort
        else:
            goal.command.name = [settings.gripper_joint]
            goal.command.position = [settings.gripper_position(opening)]
            goal.command.effort = [settings.gripper_effort] if settings.gripper_effort else []
        self._client.send_goal_async(goal).add_done_callback(partial(_on_answer, self._goals))

    def fault(self, now_s: float, joint_heard_s: float, opening: float) -> str | None:
        self._goals.note_opening(opening)
        return self._goals.fault(now_s, joint_heard_s)

    def forget(self) -> None:
        """A late answer to an earlier goal then counts for nothing."""
        self._goals = GripperGoals(self._settings.gripper_joint, aborts_grasps=bool(self._settings.tool_link))

    def close(self) -> None:
        self._client.destroy()


def _on_answer(goals: GripperGoals, future: Any) -> None:
    handle = future.result()
    goals.answered(accepted=handle.accepted)
    if handle.accepted:
        handle.get_result_async().add_done_callback(partial(_on_result, goals))


def _on_result(goals: GripperGoals, future: Any) -> None:
    goals.ended(future.result().status, stalled=future.result().result.stalled)


class TrajectoryGripper:
    def __init__(self, node: ServingNode, watch: TopicWatch, settings: ArmSettings, duty: Duty) -> None:
        self._settings = settings
        watch.commands(settings.gripper_topic, "arm.gripper_topic", allowed=duty.peers)
        self._targets: Any = None if duty.dry_run else node.create_publisher(JointTrajectory, settings.gripper_topic, 1)
        self._sent_opening = math.nan

    def obstacle(self) -> None:
        """The watch says if nothing listens."""

    def send(self, opening: float) -> None:
        if is_news(opening, self._sent_opening):
            self._sent_opening = opening
            points = [(TRAVEL_S, np.array([self._settings.gripper_position(opening)]))]
            self._targets.publish(trajectory_message([self._settings.gripper_joint], points))

    def fault(self, now_s: float, joint_heard_s: float, opening: float) -> None:
        """Its controller tells us nothing."""

    def forget(self) -> None:
        self._sent_opening = math.nan

    def close(self) -> None:
        """Its publisher ends with the node."""
