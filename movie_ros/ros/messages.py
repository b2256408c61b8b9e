"""Topics, their quality of service, and conversions. Standard message types only."""

import array
from dataclasses import dataclass
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from pydantic import BaseModel
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, JointState, Joy
from std_msgs.msg import Bool, Float64MultiArray, Header, String, UInt8MultiArray

from movie_ros.core.environment import Frame, Vector
from movie_ros.core.errors import ConfigError


@dataclass(frozen=True)
class Topic:
    name: str  # relative, so that robots can be namespaced
    message_type: Any
    depth: int = 1
    latched: bool = False

    def qos(self, depth: int | None = None) -> QoSProfile:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth or self.depth, durability=durability)


CAMERA_IMAGE = Topic("camera/image", Image)
ROBOT_STATE = Topic("robot/state", JointState, depth=10)
APPLIED_ACTION = Topic("robot/applied_action", Joy, depth=10)
KEEP_OUT = Topic("robot/keep_out", Float64MultiArray, latched=True)
POLICY_ACTION = Topic("policy/action", Joy)
POLICY_IMAGE = Topic("policy/image", Image)
POLICY_WEIGHTS = Topic("policy/weights", UInt8MultiArray, latched=True)
ADAPTATION_WEIGHTS = Topic("adaptation/weights", UInt8MultiArray, latched=True)
EPISODE = Topic("episode", String, depth=10, latched=True)
REPORT = Topic("report", String, depth=20)
SIM_CAMERA = Topic("sim/camera", Image)
SIM_PORTRAIT = Topic("sim/portrait", Image)
# Best effort hears every publisher.
ANY_SENSOR, ANY_SENSOR_QUEUED = (QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT) for depth in (1, 5))


def corrected_image(camera: str) -> Topic:
    return Topic(f"{camera}/corrected", Image)


def view_usable(camera: str) -> Topic:
    return Topic(f"{camera}/view_usable", Bool, latched=True)


def camera_pose(camera: str) -> Topic:
    return Topic(f"{camera}/pose", PoseStamped)


def view_preview(camera: str) -> Topic:
    return Topic(f"{camera}/view_preview", Image)


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)


def header(stamp_ns: int, frame_id: str = "") -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 1_000_000_000)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def octets(content: bytes | memoryview) -> "array.array[int]":
    # Any other type makes Humble check each byte, which takes 100 ms a megabyte.
    copied = array.array("B")
    copied.frombytes(content)
    return copied


def image_message(frame: Frame, stamped: Header) -> Image:
    height, width, _ = frame.shape
    data = octets(np.ascontiguousarray(frame).reshape(-1).data)
    return Image(header=stamped, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def frame_of(message: Image, shape: tuple[int, int, int] | None = None) -> Frame:
    """The picture in an `rgb8` message, which must have `shape` if that is given."""
    found = message.height, message.width, 3
    if message.encoding != "rgb8" or found != (shape or found):
        height, width, _ = shape or found
        raise ConfigError(
            f"The frame is {message.width}x{message.height} {message.encoding!r}; it must be {width}x{height} 'rgb8'."
        )
    if message.step < 3 * message.width or len(message.data) != message.step * message.height:
        raise ConfigError(f"The frame's {len(message.data)} bytes and step {message.step} do not fit its size.")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    return rows[:, : 3 * message.width].reshape(found)


def action_message(action: Vector | None, stamped: Header) -> Joy:
    """Empty axes mean stop."""
    return Joy(header=stamped, axes=[] if action is None else action.tolist())


def action_of(message: Joy, size: int) -> Vector | None:
    """`None`, a stop, unless the message holds `size` finite numbers."""
    action = np.array(message.axes, np.float32)
    return action if action.shape == (size,) and np.isfinite(action).all() else None


def state_message(names: list[str], state: Vector, stamped: Header) -> JointState:
    return JointState(header=stamped, name=names, position=state.tolist())


def state_of(message: JointState, names: list[str]) -> Vector | None:
    """The named values in the order of `names`, or `None` if one is missing."""
    values = dict(zip(message.name, message.position, strict=False))
    return np.array([values[name] for name in names], np.float32) if values.keys() >= set(names) else None


def weights_message(packet: bytes) -> UInt8MultiArray:
    return UInt8MultiArray(data=octets(packet))


def json_message(content: BaseModel) -> String:
    return String(data=content.model_dump_json(by_alias=True))
