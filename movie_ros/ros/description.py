"""An arm's kinematics, and their check against what its driver says."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from movie_ros.core.errors import ConfigError
from movie_ros.robots.chain import Chain, chain_of, read_chain
from movie_ros.robots.settings import ArmSettings
from movie_ros.ros import messages
from movie_ros.ros.calling import calling
from movie_ros.ros.joint_states import JointStates
from movie_ros.ros.node import ServingNode
from movie_ros.view.spatial.pinhole import Pose, pose_of, rotation_of

DESCRIPTION_WAIT_S = 30.0  # a driver that is launched with us needs some seconds
COMPARE_EVERY_S = 0.2
LATCHED = messages.Topic("", String, latched=True).qos()


def arm_chain(node: ServingNode, settings: ArmSettings) -> Chain:
    if settings.urdf:
        return read_chain(settings)
    topic = settings.description_topic
    with calling(node) as caller:
        message = caller.first_message(String, topic, LATCHED, time.monotonic() + DESCRIPTION_WAIT_S)
    if message is None:
        raise ConfigError(
            f"No URDF came on {topic} in {DESCRIPTION_WAIT_S:g} s. "
            "Start the arm's driver first, correct arm.description_topic, or name a file in arm.urdf."
        )
    return chain_of(message.data, settings, topic, Path())


class KinematicsCheck:
    def __init__(self, node: ServingNode, settings: ArmSettings, chain: Chain, states: JointStates) -> None:
        self._node = node
        self._settings = settings
        self._chain = chain
        self._states = states
        self._unlike_description: str | None = None
        self._unlike_pose: str | None = None
        self._told: PoseStamped | None = None
        self._poses: Any = None
        if settings.description_topic:
            node.listen(String, settings.description_topic, self._on_description, LATCHED)
        if topic := settings.tool_pose_topic:
            self._unlike_pose = f"No tool pose has come on {topic}. Start its driver, or correct arm.tool_pose_topic."
            self._poses = node.listen(PoseStamped, topic, self._on_pose, messages.ANY_SENSOR)
            node.every(COMPARE_EVERY_S, self._compare)

    def obstacle(self) -> str | None:
        return self._unlike_description or self._unlike_pose

    def _on_description(self, message: String) -> None:
        self._unlike_description = self._chain.unlike_description(message.data, self._settings.description_topic)

    def _on_pose(self, message: PoseStamped) -> None:
        self._told = message

    def _compare(self) -> None:
        """Until they agree. A driver may send a thousand poses a second, which would slow the safety layer."""
        if not (self._poses and self._told and (reading := self._states.reading())):
            return
        topic = self._settings.tool_pose_topic
        frame = self._told.header.frame_id
        self._unlike_pose = self._chain.unlike_pose(_pose_of(self._told), frame, reading.channels, topic)
        if not self._unlike_pose:
            self._node.destroy_subscription(self._poses)
            self._poses = None


def _pose_of(message: PoseStamped) -> Pose:
    place = message.pose.position
    quaternion = message.pose.orientation
    axis = np.array([quaternion.x, quaternion.y, quaternion.z])
    sine = float(np.linalg.norm(axis))
    return pose_of(rotation_of(2 * np.arctan2(sine, quaternion.w) * axis / (sine or 1.0)), (place.x, place.y, place.z))
