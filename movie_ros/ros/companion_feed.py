"""Hears the depth and the joints that go with a camera's pictures."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, JointState

from movie_ros.camera.companions import DEPTH_WITHIN_NS, Depth, JointHistory, decode_depth
from movie_ros.camera.settings import SourceSettings
from movie_ros.core.errors import FrameError
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch

KEPT_DEPTHS = 4
KEPT_JOINTS_NS = 10**9
SILENT_AFTER_S = 0.5
SAME_FRAME_NS = 10_000_000  # a driver stamps a picture and its depth alike, or nearly
OTHER_CLOCK_NS = 10**9  # a stamp that is further from its arrival is not believed
USUAL_DELAY_NS = 50_000_000  # from capture to arrival, for a picture without a sound stamp
MIRRORED_AXES = {"none": (), "left_right": (1,), "top_bottom": (0,)}


class CompanionFeed:
    """A fault here never stops the pictures: the corrector does without, and `warning` says why."""

    def __init__(
        self, node: ServingNode, settings: SourceSettings, depth_qos: QoSProfile, on_depth: Callable[[], None]
    ) -> None:
        self._node = node
        self._mirrored_axes = MIRRORED_AXES[settings.mirror]
        self._on_new_depth = on_depth
        self._lock = threading.Lock()  # a device's pictures are read on a thread of their own
        self._depths: deque[Any] = deque(maxlen=KEPT_DEPTHS)
        self._depth_at_s = -float("inf")
        self._depth_fault: str | None = None
        self._joints = JointHistory(KEPT_JOINTS_NS)
        self._watch = watch = TopicWatch(node)
        if topic := settings.depth_topic:
            kinds = ["sensor_msgs/msg/Image"]
            self._depth_topic = watch.reads(topic, "depth_topic", kinds, silent_after_s=SILENT_AFTER_S)
            node.listen(Image, topic, self._on_depth, depth_qos)
        if topic := settings.joints_topic:
            kinds = ["sensor_msgs/msg/JointState"]
            self._joints_topic = watch.reads(topic, "joints_topic", kinds, silent_after_s=SILENT_AFTER_S, shared=True)
            node.listen(JointState, topic, self._on_joints, messages.ANY_SENSOR_QUEUED)

    def warning(self) -> str | None:
        return self._watch.problem() or self._depth_fault

    def depth_is_coming(self, stamp_ns: int) -> bool:
        """Whether a picture with this stamp is ahead of a depth camera that works."""
        alive = time.monotonic() - self._depth_at_s < SILENT_AFTER_S
        return alive and SAME_FRAME_NS < stamp_ns - messages.stamp_ns(self._depths[-1]) < DEPTH_WITHIN_NS

    def at(self, stamp_ns: int | None) -> tuple[Depth | None, dict[str, float] | None]:
        """For a picture with this stamp, or with none."""
        now_ns = self._node.get_clock().now().nanoseconds
        sound_ns = stamp_ns if stamp_ns and abs(now_ns - stamp_ns) < OTHER_CLOCK_NS else now_ns - USUAL_DELAY_NS
        with self._lock:
            return self._depth(stamp_ns or sound_ns), self._joints.at(sound_ns)

    def _depth(self, stamp_ns: int) -> Depth | None:
        self._depth_fault = None
        if time.monotonic() - self._depth_at_s > SILENT_AFTER_S:
            return None
        nearest = min(self._depths, key=lambda message: abs(messages.stamp_ns(message) - stamp_ns))
        if abs(messages.stamp_ns(nearest) - stamp_ns) > DEPTH_WITHIN_NS:
            self._depth_fault = "The depth's stamps are over 0.1 s from the pictures'. Take both from one driver."
            return None
        try:
            return np.flip(decode_depth(nearest), self._mirrored_axes)
        except FrameError as error:
            self._depth_fault = str(error)
            return None

    def _on_depth(self, message: Image) -> None:
        self._depth_topic.heard(messages.stamp_ns(message))
        with self._lock:
            self._depths.append(message)
            self._depth_at_s = time.monotonic()
        self._on_new_depth()

    def _on_joints(self, message: JointState) -> None:
        stamp_ns = messages.stamp_ns(message)
        self._joints_topic.heard(stamp_ns)
        now_ns = self._node.get_clock().now().nanoseconds
        with self._lock:
            self._joints.add(
                stamp_ns if abs(now_ns - stamp_ns) < OTHER_CLOCK_NS else now_ns, message.name, message.position
            )
