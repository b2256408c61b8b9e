"""One camera's pictures in a bag of any origin."""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError

from movie_ros.camera.decoding import decode_compressed, decode_raw, labelled
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.recording.bag_companions import stamp_ns
from movie_ros.recording.bags import read_typed_bag, typestore
from movie_ros.recording.calibration import lens_of
from movie_ros.view.geometry import Lens, Size

RAW, COMPRESSED, INFO = (f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo"))


class BagCamera:
    """The named topic or else the bag's only one with colour or grey pictures."""

    def __init__(self, bag: Path, topic: str | None) -> None:
        self._bag = bag
        counts: Counter[str] = Counter()
        firsts: dict[str, tuple[str, bytes]] = {}
        lasts: dict[str, tuple[str, bytes]] = {}
        for name, type_name, content in read_typed_bag(bag):
            if type_name in (RAW, COMPRESSED, INFO):
                counts[name] += 1
                lasts[name] = type_name, content
                firsts.setdefault(name, lasts[name])
        cameras = {name: first for name, first in firsts.items() if first[0] != INFO}
        self._topic = self._named(topic, cameras) if topic else self._only(cameras)
        self.frames = counts[self._topic]
        first, last = (self._message(*ends[self._topic]).header.stamp for ends in (firsts, lasts))
        duration_s = last.sec - first.sec + (last.nanosec - first.nanosec) / 1e9
        self.period_s = max(duration_s, 0) / max(self.frames - 1, 1)

        self.calibration: tuple[Size, Lens] | None = None
        # As image_transport lays them out: camera_info is beside the raw topic.
        beside = self._topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
        if beside in firsts and firsts[beside][0] == INFO:
            info = self._message(*firsts[beside])
            with suppress(ValueError):  # an uncalibrated driver sends zeros
                self.calibration = (info.width, info.height), lens_of(info.k, (info.width, info.height))

    def pictures(self, wanted: Container[int]) -> Iterator[tuple[int, int, Frame]]:
        """Each with its number and its stamp in nanoseconds."""
        records = read_typed_bag(self._bag, lambda _: None)  # its faults have been told
        messages = ((kind, content) for name, kind, content in records if name == self._topic)
        for number, message in enumerate(messages):
            if number in wanted:
                try:
                    yield number, stamp_ns(self._message(*message)), self._decoded(*message)
                except FrameError as error:
                    raise ConfigError(f"{self._bag}: frame {number} of {self._topic}: {error}") from None

    def _named(self, topic: str, cameras: dict[str, tuple[str, bytes]]) -> str:
        if (name := "/" + topic.lstrip("/")) not in cameras:
            raise ConfigError(f"{self._bag} has no pictures on {name}. It has: {', '.join(cameras) or 'none'}.")
        return name

    def _only(self, cameras: dict[str, tuple[str, bytes]]) -> str:
        readable = []
        faults = []
        for name, first in cameras.items():
            try:
                self._decoded(*first)
                readable.append(name)
            except FrameError as error:
                faults.append(f"{name}: {error}")
        if len(readable) > 1:
            raise ConfigError(f"{self._bag} has several cameras. Choose with --topic: {', '.join(readable)}.")
        if not readable:
            raise ConfigError(f"{self._bag} has no Image or CompressedImage to use. {' '.join(faults)}".strip())
        return readable[0]

    def _message(self, type_name: str, content: bytes) -> Any:
        try:
            return typestore().deserialize_cdr(content, type_name)
        except SerdeError:
            raise ConfigError(f"{self._bag} has a {type_name} that is damaged.") from None

    def _decoded(self, type_name: str, content: bytes) -> Frame:
        message = self._message(type_name, content)
        if type_name == COMPRESSED:
            return decode_compressed(message.data.tobytes(), message.format)
        encoding = labelled(message.encoding, "bgr")
        return decode_raw(message.data, message.width, message.height, message.step, encoding, message.is_bigendian)
