"""Publishers that should not be there, each of which a real cell may have by mistake."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import Image, JointState

from movie_ros.cell import Cell
from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.ros import messages

ZEROS_PERIOD_S = 0.1  # joint_state_publisher's


def _publisher(node: Any, message_type: Any, topic: str) -> Callable[[], object]:
    return partial(node.destroy_publisher, node.create_publisher(message_type, topic, 1))


def _twists(node: Any, cell: Cell) -> Callable[[], object]:
    assert cell.arm
    return _publisher(node, TwistStamped, f"{cell.arm.servo_node}/delta_twist_cmds")


def _zero_joints(node: Any, cell: Cell) -> Callable[[], object]:
    assert cell.arm
    names = [cell.arm.joint_prefix + name for name in JOINT_NAMES]
    publisher = node.create_publisher(JointState, cell.arm.joint_states_topic, 1)

    def publish() -> None:
        stamped = messages.header(node.get_clock().now().nanoseconds)
        publisher.publish(JointState(header=stamped, name=names, position=[0.0] * len(names)))

    timer = node.create_timer(ZEROS_PERIOD_S, publish)
    return lambda: (node.destroy_timer(timer), node.destroy_publisher(publisher))


# Each starts on the node that it is given, and returns what ends it.
SECOND_PUBLISHERS: dict[str, Callable[[Any, Cell], Callable[[], object]]] = {
    "rival_twists": _twists,
    "rival_joint_states": _zero_joints,
    "rival_camera": lambda node, cell: _publisher(node, Image, cell.camera.source),
    "rival_frames": lambda node, cell: _publisher(node, Image, messages.CAMERA_IMAGE.name),
}
