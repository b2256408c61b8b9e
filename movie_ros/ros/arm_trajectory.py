"""Any arm through ros2_control's joint trajectory controller, with no MoveIt: we solve its kinematics."""

import time
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from movie_ros.core.errors import RobotError
from movie_ros.robots.arm import GRIPPER
from movie_ros.robots.chain import Chain
from movie_ros.robots.driver import Duty, Reading
from movie_ros.robots.joint_targets import JointTargets
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.ramp import Ramp
from movie_ros.robots.settings import ArmSettings
from movie_ros.ros.arm_parts import ArmParts
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch
from movie_ros.ros.trajectory import trajectory_message

RAMP_S = 0.04  # two ticks, so that the arm is still under way when the next target comes


class ArmTrajectoryDriver:
    def __init__(self, node: ServingNode, settings: ArmSettings, duty: Duty, chain: Chain) -> None:
        self._chain = chain
        self.watch = TopicWatch(node)
        self.watch.commands(settings.trajectory_topic, "arm.trajectory_topic", allowed=duty.peers)
        self._trajectories: Any = None
        if not duty.dry_run:
            self._trajectories = node.create_publisher(JointTrajectory, settings.trajectory_topic, 1)
        self._parts = ArmParts(node, self.watch, settings, duty, chain)
        self._targets: JointTargets | None = None
        self._ramp = Ramp(RAMP_S)

    @property
    def reading(self) -> Reading | None:
        return self._parts.states.reading()

    def start(self) -> None:
        self.watch.look()
        if obstacle := self.obstacle():
            raise RobotError(obstacle)
        self.clear()
        self._targets = None
        self._ramp = Ramp(RAMP_S)

    def send(self, command: Coordinates) -> None:
        """The controller holds the last point when no other follows."""
        if not self._targets:
            assert self.reading
            self._targets = JointTargets(self._chain, self._chain.positions(self.reading.channels))
        now_s = time.monotonic()
        points = self._ramp.points(self._targets.step(np.delete(command, GRIPPER), now_s), now_s)
        self._trajectories.publish(trajectory_message(self._chain.joint_names, points))
        self._parts.grip(command[GRIPPER])

    def fault(self) -> str | None:
        """An inactive controller tells us nothing. Only the motion shows it."""
        return self._parts.fault()

    def obstacle(self) -> str | None:
        return self.watch.problem() or self._parts.obstacle()

    def clear(self) -> None:
        self._parts.clear()

    def close(self) -> None:
        self._parts.close()
