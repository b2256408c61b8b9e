"""Reads a device, stream or video file through OpenCV, on a thread that may hang."""

import math
import threading
import time
from collections.abc import Callable

import cv2
import numpy as np

from movie_ros.camera.decoding import mended, require_size
from movie_ros.camera.settings import SourceSettings
from movie_ros.core.environment import Frame

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 4.0
HUNG_AFTER_S = 10.0  # some cameras take seconds to open
MAX_READERS = 4  # a hung read cannot be killed, so each new try leaves a thread behind
V4L2_MANUAL_EXPOSURE = 1
V4L2_EXPOSURE_UNIT_S = 1e-4
# Each one's property, and that property's unit.
DEVICE_SETTINGS = {
    "width_px": (cv2.CAP_PROP_FRAME_WIDTH, 1),
    "height_px": (cv2.CAP_PROP_FRAME_HEIGHT, 1),
    "rate_hz": (cv2.CAP_PROP_FPS, 1),
    "exposure_s": (cv2.CAP_PROP_EXPOSURE, V4L2_EXPOSURE_UNIT_S),
    "white_balance_k": (cv2.CAP_PROP_WB_TEMPERATURE, 1),
}
TAKEN_WITHIN = 0.005  # 29.97 Hz is 30


class Capture:
    """Drains the source as fast as it fills, so that no old picture waits in OpenCV's queue.

    `on_picture` is called on the reading thread, and `on_open` each time that the source opens.
    """

    def __init__(
        self, settings: SourceSettings, on_picture: Callable[[Callable[[], Frame]], None], on_open: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._on_picture = on_picture
        self._on_open = on_open
        self.problem: str | None = None
        self.warning: str | None = None  # of settings that a device did not take
        self._readers: list[threading.Thread] = []
        self._start()

    def watch(self) -> None:
        """Call it often, from another thread. A read that never returns is left behind for a new one."""
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if time.monotonic() - self._alive_at_s > HUNG_AFTER_S and len(self._readers) < MAX_READERS:
            self.problem = "The camera does not answer. Opening it again."
            self._retired.set()
            self._start()

    def close(self) -> None:
        self._retired.set()
        for reader in self._readers:
            reader.join(1.0)

    def _start(self) -> None:
        self._retired = threading.Event()
        self._alive_at_s = time.monotonic()
        self._readers.append(threading.Thread(target=self._read_forever, args=(self._retired,), daemon=True))
        self._readers[-1].start()

    def _read_forever(self, retired: threading.Event) -> None:
        retry_s = FIRST_RETRY_S
        is_file = self._settings.kind == "file"
        while not retired.is_set():
            video = self._opened()
            gave_pictures = video.isOpened() and self._drain(video, retired)
            video.release()
            self._alive_at_s = time.monotonic()
            if not (is_file and gave_pictures):  # a file starts again at its end
                self.problem = "The camera gives no pictures. Check its cable, its name and our right to open it."
            retry_s = FIRST_RETRY_S if gave_pictures else min(2 * retry_s, LAST_RETRY_S)
            retired.wait(retry_s)

    def _drain(self, video: cv2.VideoCapture, retired: threading.Event) -> bool:
        is_file = self._settings.kind == "file"
        count = 0
        started_s = time.monotonic()
        period_s = 1 / (video.get(cv2.CAP_PROP_FPS) or 30) if is_file else 0.0
        if not is_file:
            self._on_open()
        while not retired.wait(max(started_s + count * period_s - time.monotonic(), 0)):
            succeeded, picture = video.read()
            if not succeeded or retired.is_set():
                break
            self._alive_at_s = time.monotonic()
            self.problem = None
            count = count + 1

            def decode(picture: cv2.typing.MatLike = picture) -> Frame:
                require_size(picture.shape[1], picture.shape[0])
                return mended(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8), self._settings)

            self._on_picture(decode)
        return count > 0

    def _opened(self) -> cv2.VideoCapture:
        settings = self._settings
        if settings.kind != "device":
            return cv2.VideoCapture(settings.source, cv2.CAP_FFMPEG)
        video = cv2.VideoCapture(
            f"/dev/video{settings.source}" if settings.source.isdecimal() else settings.source, cv2.CAP_V4L2
        )
        for name, value in device_properties(settings).items():
            video.set(name, value)
        self.warning = _refusals(video, settings) if video.isOpened() else None
        return video


def _refusals(video: cv2.VideoCapture, settings: SourceSettings) -> str | None:
    """A V4L2 driver puts the nearest value that it has in place of one that it lacks, and calls that success."""
    refused = []
    for setting, (name, unit) in DEVICE_SETTINGS.items():
        if (asked := getattr(settings, setting)) and not math.isclose(
            given := video.get(name) * unit, asked, rel_tol=TAKEN_WITHIN, abs_tol=unit / 2
        ):
            refused.append(
                f"camera.{setting} is {asked:g}, and the device {f'has {given:g}' if given > 0 else 'lacks it'}"
            )
    if settings.pixel_format and video.get(cv2.CAP_PROP_FOURCC) != cv2.VideoWriter.fourcc(*settings.pixel_format):
        refused.append(f"the device lacks camera.pixel_format {settings.pixel_format}")
    return (
        f"Not all settings were taken: {'; '.join(refused)}. See `v4l2-ctl --all --list-formats-ext`."
        if refused
        else None
    )


def device_properties(settings: SourceSettings) -> dict[int, float]:
    """In the order to set them: a control refuses a value while it is automatic."""
    # Uncompressed, USB 2 carries 720p at 10 Hz. The format decides which sizes and rates there are.
    sized = settings.width_px or settings.height_px or settings.rate_hz
    pixel_format = settings.pixel_format or ("MJPG" if sized else "")
    wanted: dict[int, float | None] = {
        cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*pixel_format) if pixel_format else None,
        cv2.CAP_PROP_FRAME_WIDTH: settings.width_px,
        cv2.CAP_PROP_FRAME_HEIGHT: settings.height_px,
        cv2.CAP_PROP_FPS: settings.rate_hz,
    }
    if settings.exposure_s:
        wanted[cv2.CAP_PROP_AUTO_EXPOSURE] = V4L2_MANUAL_EXPOSURE
        wanted[cv2.CAP_PROP_EXPOSURE] = round(settings.exposure_s / V4L2_EXPOSURE_UNIT_S)
    if settings.white_balance_k:
        wanted |= {cv2.CAP_PROP_AUTO_WB: 0, cv2.CAP_PROP_WB_TEMPERATURE: settings.white_balance_k}
    return {name: value for name, value in wanted.items() if value is not None}
