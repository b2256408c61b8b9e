"""Publishes where a camera is, on a topic and on TF."""

from contextlib import suppress

import cv2
import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Quaternion, Transform, TransformStamped, Vector3
from geometry_msgs.msg import Pose as PoseMessage

from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from movie_ros.view.spatial.pinhole import Pose

TF_DEPTH = 100  # tf2_ros's own


class PosePublisher:
    """The pose is of the frame `NAME_now` in `NAME_home`. Both are optical: x right, y down and z forward."""

    def __init__(self, node: ServingNode, camera: str) -> None:
        prefix = "_".join(filter(None, [*node.get_namespace().split("/"), camera]))  # TF has no namespaces
        self._home_frame = f"{prefix}_home"
        self._frame = f"{prefix}_now"
        self._poses = node.publisher(messages.camera_pose(camera))
        self._transforms = None
        with suppress(ImportError):  # a ROS without TF's messages still gets the topic
            from tf2_msgs.msg import TFMessage

            self._transforms = node.create_publisher(TFMessage, "/tf", TF_DEPTH)

    def publish(self, pose: Pose, stamp_ns: int) -> None:
        stamped = messages.header(stamp_ns, self._home_frame)
        x, y, z = pose[:3, 3].tolist()
        turn = _quaternion(pose)
        self._poses.publish(
            PoseStamped(header=stamped, pose=PoseMessage(position=Point(x=x, y=y, z=z), orientation=turn))
        )
        if self._transforms:
            transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=turn)
            link = TransformStamped(header=stamped, child_frame_id=self._frame, transform=transform)
            self._transforms.publish(self._transforms.msg_type(transforms=[link]))


def _quaternion(pose: Pose) -> Quaternion:
    axis_angle = cv2.Rodrigues(pose[:3, :3])[0].ravel()
    angle_rad = float(np.linalg.norm(axis_angle))
    x, y, z = (axis_angle * np.sinc(angle_rad / (2 * np.pi)) / 2).tolist()
    return Quaternion(x=x, y=y, z=z, w=float(np.cos(angle_rad / 2)))
