"""A real camera: any driver's topic, a device, a stream or a video, to `camera/image`."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from movie_ros.camera.capture import Capture
from movie_ros.camera.decoding import decode_compressed, decode_raw, labelled
from movie_ros.camera.intake import Intake
from movie_ros.camera.lens import Lens
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError
from movie_ros.core.reports import CameraReport
from movie_ros.ros import messages
from movie_ros.ros.cell_node import CellNode
from movie_ros.ros.managed import ManagedNode
from movie_ros.ros.node import age_s

SILENT_AFTER_S = 1.0
SLOW_BELOW = 0.9  # of the policy's rate


class CameraNode(CellNode, ManagedNode):
    def __init__(self) -> None:
        super().__init__("camera")
        cv2.setNumThreads(1)

    def set_up(self) -> None:
        self.read_cell()
        self._settings = settings = self.cell.camera
        self._intake = Intake(settings, self.observation, self.action.period_ns)
        self._lock = threading.Lock()  # a hung reader may wake up beside its successor
        self._frames = 0
        self._lens_key: tuple[object, ...] = ()
        self._frame_at_s: float | None = None
        self._heard_at_s = -float("inf")
        self._label_warning: str | None = None
        self._lens_fault: str | None = None
        self._images = self.publisher(messages.CAMERA_IMAGE)
        self._capture: Capture | None = None
        self._type = CompressedImage if settings.compressed else Image
        if settings.info_topic:
            self.listen(CameraInfo, settings.info_topic, self._on_info, messages.ANY_SENSOR)
        if settings.kind == "topic":
            reliability = ReliabilityPolicy.RELIABLE if settings.reliable else ReliabilityPolicy.BEST_EFFORT
            self.listen(self._type, settings.source, self._on_message, QoSProfile(depth=1, reliability=reliability))
        else:
            self._capture = Capture(settings, partial(self._offer, None), self._intake.restart)
            self.every(SILENT_AFTER_S, self._capture.watch)

    def tear_down(self) -> None:
        if self._capture:
            self._capture.close()

    def report(self) -> CameraReport:
        intake, silent = self._intake, time.monotonic() - self._heard_at_s > SILENT_AFTER_S
        problem = self._why_silent() if silent else self._lens_fault or (intake.last_drop if intake.dropping else None)
        with self._lock:
            rate_hz, warning = None if silent else intake.received_hz, self._label_warning
        if rate_hz and rate_hz < SLOW_BELOW / self.action.period_s:
            warning = f"The camera is slower than the {1 / self.action.period_s:.0f} Hz that the model was made for."
        for text in filter(None, (problem, warning)):
            self.say_once(text)
        return CameraReport(
            frames=self._frames,
            frame_age_s=age_s(self._frame_at_s),
            problem=problem,
            warning=warning,
            received_hz=rate_hz and round(rate_hz, 1),
            dropped=intake.dropped,
            last_drop=intake.last_drop,
            repaired_stamps=intake.repaired_stamps,
            skew_s=intake.skew_s,
        )

    def _why_silent(self) -> str:
        if self._capture:
            return self._capture.problem or "The camera is open but silent."
        topic = self.resolve_topic_name(self._settings.source)
        publishers = self.get_publishers_info_by_topic(topic)
        if not publishers:
            return f"Nothing publishes {topic}. Start the camera's driver, or correct camera.source."
        if not any(one.topic_type.endswith(f"/{self._type.__name__}") for one in publishers):
            return (
                f"{topic} is a {publishers[0].topic_type}. Name an Image, or a CompressedImage ending in /compressed."
            )
        if self._settings.reliable and all(
            one.qos_profile.reliability != ReliabilityPolicy.RELIABLE for one in publishers
        ):
            return f"{topic} is best effort, which a reliable subscriber cannot hear. Set camera.reliable to false."
        return f"{topic} has a publisher that sends nothing. Check the camera's cable and its driver's log."

    def _on_message(self, message: Any) -> None:
        def decode() -> Frame:
            try:
                return self._decoded(message)
            except FrameError as error:
                raise FrameError(f"{self._settings.source}: {error}") from None

        self._offer(messages.stamp_ns(message), decode)

    def _decoded(self, message: Any) -> Frame:
        settings = self._settings
        label = settings.encoding or (message.format if settings.compressed else message.encoding)
        self._label_warning = None
        if label.startswith(("mono", "8UC1")):
            self._label_warning = "The camera is grey, and the policy expects colour."
        elif label.startswith("8UC") and not settings.compressed:
            self._label_warning = (
                f"{label} has no channel order, so camera.unlabelled_order ({settings.unlabelled_order}) is used."
            )
        if settings.compressed:
            return decode_compressed(message.data, label)
        encoding = labelled(label, settings.unlabelled_order)
        return decode_raw(message.data, message.width, message.height, message.step, encoding, message.is_bigendian)

    def _offer(self, stamp_ns: int | None, decode: Callable[[], Frame]) -> None:
        with self._lock:
            self._heard_at_s = time.monotonic()
            if self.active and (due := self._intake.offer(decode, stamp_ns, self.get_clock().now().nanoseconds)):
                self._images.publish(messages.image_message(due[1], messages.header(due[0], "camera")))
                self._frames, self._frame_at_s = self._frames + 1, time.monotonic()

    def _on_info(self, info: CameraInfo) -> None:
        key = info.width, info.height, info.distortion_model, tuple(info.k), tuple(info.d)
        if key != self._lens_key:
            self._lens_key = key
            try:
                self._intake.lens, self._lens_fault = Lens(*key), None
            except FrameError as error:
                self._intake.lens, self._lens_fault = None, str(error)
