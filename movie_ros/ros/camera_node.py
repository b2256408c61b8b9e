"""A real camera: any driver's topic, a device, a stream or a video, to `camera/image`."""

import threading
import time
from collections.abc import Callable
from typing import Any

import cv2
from sensor_msgs.msg import CameraInfo, JointState

from movie_ros.camera.intake import Intake
from movie_ros.camera.lens import Lens
from movie_ros.camera.picture_check import PictureCheck, read_training_picture
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError
from movie_ros.core.reports import CameraReport
from movie_ros.model.catalog import VIEW_FILE
from movie_ros.ros import messages
from movie_ros.ros.camera_source import CameraSource
from movie_ros.ros.cell_node import CellNode
from movie_ros.ros.managed import ManagedNode
from movie_ros.ros.node import age_s
from movie_ros.ros.view_watch import watch_before_model

SLOW_BELOW = 0.9  # of the policy's rate
INFO_TYPE = "sensor_msgs/msg/CameraInfo"


class CameraNode(CellNode, ManagedNode):
    def __init__(self) -> None:
        super().__init__("camera")
        cv2.setNumThreads(1)

    def set_up(self) -> None:
        self.read_cell()
        settings = self.cell.camera
        self._watch = watch_before_model(self, settings.crop, wait=False, input_fault=self._companion_fault)
        self._stamp_ns: int | None = None  # the driver's, of the picture that is being offered
        self._check = PictureCheck(read_training_picture(self.model_folder / VIEW_FILE))
        self._intake = Intake(settings, self.observation, self.action.period_ns, self._corrected, self._check)
        self._unchecked: Frame | None = None
        if settings.repeats or settings.kind == "stream":  # a video does not show this robot
            self.subscribe(messages.ROBOT_STATE, self._on_state)
        self._lock = threading.Lock()  # a hung reader may wake up beside its successor
        self._frames = 0
        self._lens_key: tuple[object, ...] = ()
        self._frame_at_s: float | None = None
        self._lens_fault: str | None = None
        self._images = self.publisher(messages.CAMERA_IMAGE)
        self._source = CameraSource(self, settings, self._offer, self._intake.restart)
        self._source.watch.commands(messages.CAMERA_IMAGE.name)
        if settings.info_topic:
            self._info = self._source.watch.reads(settings.info_topic, "camera.info_topic", [INFO_TYPE])
            self.listen(CameraInfo, settings.info_topic, self._on_info, messages.ANY_SENSOR)

    def tear_down(self) -> None:
        self._source.close()
        if self._watch:
            self._watch.close()

    def report(self) -> CameraReport:
        intake = self._intake
        source = self._source
        dropping = intake.last_drop if intake.dropping else None
        problem = source.why_silent() if source.silent else source.watch.problem() or self._lens_fault or dropping
        with self._lock:
            rate_hz = None if source.silent else intake.received_hz
            warning = source.label_warning
        warning = warning or source.watch.warning()
        if rate_hz and rate_hz < SLOW_BELOW / self.action.period_s:
            warning = f"The camera is slower than the {1 / self.action.period_s:.0f} Hz that the model was made for."
        warning = " ".join(filter(None, (self._picture_finding(warning), source.device_warning, warning))) or None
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
            topics=source.watch.reports(),
        )

    def _picture_finding(self, told: str | None) -> str | None:
        frame = self._unchecked
        self._unchecked = None
        if frame is not None:
            self._check.look(frame)
        return None if self._check.finding == told else self._check.finding

    def _corrected(self, picture: Frame) -> Frame:
        if not self._watch:
            return picture
        return self._watch.corrected(picture, *self._source.companions.at(self._stamp_ns), self._stamp_ns)

    def _companion_fault(self) -> str | None:
        return self._source.companions.warning()

    def _on_state(self, message: JointState) -> None:
        if (state := messages.state_of(message, self.observation.state_names)) is not None:
            with self._lock:
                self._intake.freeze_watch.note_state(state, self.get_clock().now().nanoseconds)

    def _offer(self, message: Any, decode: Callable[[], Frame]) -> None:
        stamp_ns = messages.stamp_ns(message) if message else None
        with self._lock:
            self._stamp_ns = stamp_ns
            if self.active and (due := self._intake.offer(decode, stamp_ns, self.get_clock().now().nanoseconds)):
                self._images.publish(messages.image_message(due[1], messages.header(due[0], "camera")))
                self._frames = self._frames + 1
                self._frame_at_s = time.monotonic()
                self._unchecked = due[1]

    def _on_info(self, info: CameraInfo) -> None:
        self._info.heard()
        key = (
            *(info.width, info.height, info.distortion_model, tuple(info.k), tuple(info.d)),
            (info.binning_x, info.binning_y),
            (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height),
        )
        if key != self._lens_key:
            self._lens_key = key
            try:
                self._intake.lens = Lens(*key)
                self._lens_fault = None
            except FrameError as error:
                self._intake.lens = None
                self._lens_fault = str(error)
