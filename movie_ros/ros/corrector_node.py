"""One camera's corrector, for any policy: a source in, `NAME/corrected` out. It needs no model, robot or torch."""

import threading
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from pydantic import TypeAdapter

from movie_ros.camera.picture_check import PictureCheck
from movie_ros.camera.settings import CorrectedCamera
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, FrameError, explained
from movie_ros.core.reports import REPORT_PERIOD_S, CorrectorReport
from movie_ros.ros import messages
from movie_ros.ros.camera_source import CameraSource
from movie_ros.ros.managed import ManagedNode
from movie_ros.ros.stream_watch import StreamWatch
from movie_ros.ros.view_watch import ViewWatch
from movie_ros.view.corrector import Corrector
from movie_ros.view.reference import load_references
from movie_ros.view.swaps import swap_sentence

# The output keeps these encodings, by OpenCV's conversion from RGB. Any other becomes rgb8.
KEPT_ENCODINGS = {
    "rgb8": None,
    "bgr8": cv2.COLOR_RGB2BGR,
    "rgba8": cv2.COLOR_RGB2RGBA,
    "bgra8": cv2.COLOR_RGB2BGRA,
    "mono8": cv2.COLOR_RGB2GRAY,
}
CHECKED_SIDE_PX = 96


class CorrectorNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("corrector")
        cv2.setNumThreads(1)
        self._lock = threading.Lock()  # a hung reader may wake up beside its successor

    def set_up(self) -> None:
        self._camera = self.parameter("camera", "camera", "The camera's name, which its topics begin with.")
        text = self.parameter("settings", "{}", "Its source, its reference and any other settings, as JSON.")
        with explained("The parameter `settings`"):
            self._settings = settings = CorrectedCamera.model_validate_json(text)
        output = messages.corrected_image(self._camera)
        text = self.parameter("others", "{}", "The references of the cell's other fixed cameras by name, as JSON.")
        with explained("The parameter `others`"):
            others = load_references(TypeAdapter(dict[str, str]).validate_json(text))
        self._check = None
        if settings.wrist:
            self._watch = StreamWatch(self, self._camera, others)
        else:
            corrector = Corrector(settings.reference, wait=False)
            accepts = settings.accept_approximate
            self._watch = ViewWatch(self, corrector, self._camera, accept_approximate=accepts, others=others)
            self._check = PictureCheck(corrector.reference.picture)
        self._images = self.publisher(output)
        self._fault: str | None = None
        self._check_at_s = 0.0
        self._source = CameraSource(self, settings, self._on_picture, lambda: None)
        if settings.kind == "topic" and self.resolve_topic_name(settings.source) == self._images.topic_name:
            raise ConfigError(f"{settings.source} is the corrector's own output. Name the camera driver's topic.")

    def tear_down(self) -> None:
        self._source.close()
        with self._lock:
            self._watch.close()

    def report(self) -> CorrectorReport:
        problem = self._source.why_silent() if self._source.silent else self._fault
        report = self._watch.report(problem, self._source.companions.warning())
        finding = self._check.finding if self._check and not report.shows else None
        warning = " ".join(filter(None, (report.warning, finding, self._source.device_warning))) or None
        report = report.model_copy(update={"warning": warning})
        if report.shows:
            self.say_once(swap_sentence(report.shows))
        elif problem or not report.usable:
            self.say_once(problem or report.concern or f"The view is not usable: {report.state or 'no frames come'}.")
        if warning:
            self.say_once(warning)
        return report

    def _on_picture(self, message: Any, decode: Callable[[], Frame]) -> None:
        with self._lock:
            if not self.active:
                return
            try:
                answer = self._answer(message, decode())
            except FrameError as error:
                self._fault = str(error)
                return
            self._fault = None
            self._images.publish(answer)

    def _answer(self, message: Any, frame: Frame) -> Any:
        stamp_ns = messages.stamp_ns(message) if message else None
        corrected = self._watch.corrected(frame, *self._source.companions.at(stamp_ns), stamp_ns)
        if self._check and time.monotonic() > self._check_at_s:
            self._check_at_s = time.monotonic() + REPORT_PERIOD_S
            stride = max(min(corrected.shape[:2]) // CHECKED_SIDE_PX, 1)
            self._check.look(np.ascontiguousarray(corrected[::stride, ::stride]))
        if message is None:
            return messages.image_message(corrected, messages.header(self.get_clock().now().nanoseconds, self._camera))
        settings = self._settings
        relabelled = settings.encoding or settings.swap_red_blue or settings.mirror != "none"
        if settings.compressed or relabelled or message.encoding not in KEPT_ENCODINGS:
            return messages.image_message(corrected, message.header)
        if corrected is not frame:
            _overwrite(message, corrected)
        return message


def _overwrite(message: Any, picture: Frame) -> None:
    """In the message's own encoding and memory: at 1080p each further copy is 6 MB."""
    conversion = KEPT_ENCODINGS[message.encoding]
    pixels = (picture if conversion is None else cv2.cvtColor(picture, conversion)).reshape(message.height, -1)
    rows = np.frombuffer(message.data, np.uint8, message.height * message.step).reshape(message.height, message.step)
    rows[:, : pixels.shape[1]] = pixels
