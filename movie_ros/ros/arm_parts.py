"""What an arm has under any of its ROS drivers: joint states, a gripper, and kinematics that must fit."""

import math
import time

from movie_ros.robots.chain import Chain
from movie_ros.robots.driver import Channels, Duty
from movie_ros.robots.kinematics import JOINT_NAMES, MAX_JOINT_SPEED_RAD_S, arm_channels
from movie_ros.robots.settings import ArmSettings
from movie_ros.ros.description import KinematicsCheck
from movie_ros.ros.gripper import ActionGripper, Gripper, TrajectoryGripper
from movie_ros.ros.joint_states import JointStates
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch


class ArmParts:
    """Without a `chain`, it is an xArm7."""

    def __init__(
        self, node: ServingNode, watch: TopicWatch, settings: ArmSettings, duty: Duty, chain: Chain | None
    ) -> None:
        self._settings = settings
        self._chain = chain
        self._gripper: Gripper | None = None
        if settings.gripper and settings.gripper_interface == "trajectory":
            self._gripper = TrajectoryGripper(node, watch, settings, duty)
        elif settings.gripper:
            self._gripper = ActionGripper(node, settings)
        if chain:
            top_speeds_per_s = dict(zip(chain.joint_names, chain.top_speeds_per_s.tolist(), strict=True))
        else:
            top_speeds_per_s = {settings.joint_prefix + name: MAX_JOINT_SPEED_RAD_S for name in JOINT_NAMES}
        self._joint_names = list(top_speeds_per_s)
        gripper = [settings.gripper_joint] if "gripper" in duty.state_names else []
        self.states = JointStates(self._joint_names, top_speeds_per_s, self._channels, duty, gripper)
        # By convention every part of a robot publishes on /joint_states. Any other such topic is one driver's.
        topic = settings.joint_states_topic
        shared = node.resolve_topic_name(topic) == "/joint_states"
        self.joint_topic = self.states.listen(node, watch, topic, "arm.joint_states_topic", shared=shared)
        if gripper and settings.gripper_states_topic:
            self.states.listen_for_occasional(node, settings.gripper_states_topic)
        self._check = KinematicsCheck(node, settings, chain, self.states) if chain else None

    def grip(self, opening: float) -> None:
        if self._gripper:
            self._gripper.send(opening)

    def fault(self) -> str | None:
        if not self._gripper:
            return None
        joint = self.states.log.samples.get(self._settings.gripper_joint)
        if not joint:
            return self._gripper.fault(time.monotonic(), math.inf, math.nan)
        return self._gripper.fault(time.monotonic(), joint.arrived_s, self._settings.opening_of(joint.position))

    def obstacle(self) -> str | None:
        gripper_obstacle = self._gripper.obstacle() if self._gripper else None
        return gripper_obstacle or self.states.obstacle() or (self._check.obstacle() if self._check else None)

    def clear(self) -> None:
        if self._gripper:
            self._gripper.forget()

    def close(self) -> None:
        if self._gripper:
            self._gripper.close()

    def _channels(self, positions: Channels) -> Channels:
        settings = self._settings
        angles_rad = [positions[name] for name in self._joint_names]
        channels = self._chain.channels(angles_rad) if self._chain else arm_channels(angles_rad, settings.tool_m)
        if settings.gripper_joint in positions:
            channels["gripper"] = settings.opening_of(positions[settings.gripper_joint])
        return channels
