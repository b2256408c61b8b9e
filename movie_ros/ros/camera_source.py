"""Hears any camera: a driver's topic, a device, a stream or a video."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from movie_ros.camera.capture import Capture
from movie_ros.camera.decoding import decode_compressed, decode_raw, labelled, labelled_grey, mended
from movie_ros.camera.picture_check import GREY
from movie_ros.camera.settings import SourceSettings
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError
from movie_ros.ros import messages
from movie_ros.ros.companion_feed import CompanionFeed
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch

SILENT_AFTER_S = 1.0  # only for the explanation: the robot's own watchdog is much quicker
MAX_LAG_S = 0.2  # from capture to arrival; a USB camera takes about 0.06 s
# Is given the message, if the picture came in one, and what decodes it. Without a topic it runs on the reading thread.
OnPicture = Callable[[Any, Callable[[], Frame]], None]


class CameraSource:
    def __init__(
        self, node: ServingNode, settings: SourceSettings, on_picture: OnPicture, on_open: Callable[[], None]
    ) -> None:
        self._node = node
        self._settings = settings
        self._on_picture = on_picture
        self._heard_at_s = -float("inf")
        self.label_warning: str | None = None
        self._capture: Capture | None = None
        self._type = CompressedImage if settings.compressed else Image
        self.watch = TopicWatch(node)
        reliability = ReliabilityPolicy.RELIABLE if settings.reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1, reliability=reliability)
        self.companions = CompanionFeed(node, settings, qos, self._offer_held)
        self._held: tuple[Any, Callable[[], Frame]] | None = None  # a picture that has come before its depth
        if settings.kind == "topic":
            type_name = f"sensor_msgs/msg/{self._type.__name__}"
            self._topic = self.watch.reads(settings.source, "camera.source", [type_name], max_lag_s=MAX_LAG_S)
            node.listen(self._type, settings.source, self._on_message, qos)
        else:
            self._capture = Capture(settings, partial(self._offer, None), on_open)
            node.every(SILENT_AFTER_S, self._capture.watch)

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard_at_s > SILENT_AFTER_S

    @property
    def device_warning(self) -> str | None:
        return self._capture.warning if self._capture else None

    def close(self) -> None:
        if self._capture:
            self._capture.close()

    def why_silent(self) -> str:
        if self._capture:
            return self._capture.problem or "The camera is open but silent."
        topic = self._node.resolve_topic_name(self._settings.source)
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            return f"Nothing publishes {topic}. Start the camera's driver, or correct camera.source."
        if len(self._topic.publishers) > 1 and (rivals := self._topic.problem()):
            return rivals
        if not any(one.topic_type.endswith(f"/{self._type.__name__}") for one in publishers):
            return (
                f"{topic} is a {publishers[0].topic_type}. Name an Image, or a CompressedImage ending in /compressed."
            )
        if self._settings.reliable and all(
            one.qos_profile.reliability != ReliabilityPolicy.RELIABLE for one in publishers
        ):
            return f"{topic} is best effort, which a reliable subscriber cannot hear. Set camera.reliable to false."
        return f"{topic} has a publisher that sends nothing. Check the camera's cable and its driver's log."

    def _offer(self, message: Any, decode: Callable[[], Frame]) -> None:
        self._heard_at_s = time.monotonic()
        self._on_picture(message, decode)

    def _on_message(self, message: Any) -> None:
        def decode() -> Frame:
            try:
                return mended(self._decoded(message), self._settings)
            except FrameError as error:
                raise FrameError(f"{self._settings.source}: {error}") from None

        self._topic.heard(messages.stamp_ns(message))
        if self._topic.problem():  # the pictures of two cameras must not reach a policy in turn
            return
        self._offer_held()  # its depth was dropped
        self._held = message, decode
        if not self.companions.depth_is_coming(messages.stamp_ns(message)):
            self._offer_held()

    def _offer_held(self) -> None:
        if held := self._held:
            self._held = None
            self._offer(*held)

    def _decoded(self, message: Any) -> Frame:
        settings = self._settings
        label = settings.encoding or (message.format if settings.compressed else message.encoding)
        self.label_warning = None
        if labelled_grey(label):
            self.label_warning = GREY
        elif label.startswith("8UC") and not settings.compressed:
            self.label_warning = (
                f"{label} has no channel order, so camera.unlabelled_order ({settings.unlabelled_order}) is used."
            )
        if settings.compressed:
            return decode_compressed(message.data, label)
        encoding = labelled(label, settings.unlabelled_order)
        return decode_raw(message.data, message.width, message.height, message.step, encoding, message.is_bigendian)
