"""The depth and the joints in a bag, for the pictures of one of its cameras."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from movie_ros.camera.companions import DEPTH_ENCODINGS, DEPTH_WITHIN_NS, Depth, JointHistory, decode_depth
from movie_ros.core.errors import ConfigError, FrameError
from movie_ros.recording.bags import read_typed_bag, typestore

IMAGE = "sensor_msgs/msg/Image"
JOINT_STATE = "sensor_msgs/msg/JointState"


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def messages_in(bag: Path, wanted: Callable[[str, str], bool]) -> Iterator[tuple[str, Any]]:
    """Each with its topic. `wanted` is asked by topic and type. The bag's own faults have been told before."""
    for topic, type_name, content in read_typed_bag(bag, lambda _: None):
        if wanted(topic, type_name):
            try:
                yield topic, typestore().deserialize_cdr(content, type_name)
            except SerdeError:
                raise ConfigError(f"{bag} has a {type_name} that is damaged.") from None


def joints_in(bag: Path) -> JointHistory:
    """From every topic of joint states."""
    history = JointHistory()
    for _, message in messages_in(bag, lambda _, type_name: type_name == JOINT_STATE):
        history.add(stamp_ns(message), message.name, message.position)
    return history


class BagDepth:
    """The named topic, or else the only one of depth, or the only one with `aligned` in its name."""

    def __init__(self, bag: Path, topic: str | None) -> None:
        self._bag = bag
        stamps_ns = defaultdict(list)
        for name, message in messages_in(bag, lambda _, type_name: type_name == IMAGE):
            if message.encoding in DEPTH_ENCODINGS:
                stamps_ns[name].append(stamp_ns(message))
        if topic:
            candidates = ["/" + topic.lstrip("/")]
            if candidates[0] not in stamps_ns:
                raise ConfigError(f"{bag} has no depth on {candidates[0]}. It has: {', '.join(stamps_ns) or 'none'}.")
        else:
            candidates = [name for name in stamps_ns if "aligned" in name] or list(stamps_ns)
        if len(candidates) > 1:
            raise ConfigError(f"{bag} has several depths. Choose with --depth-topic: {', '.join(candidates)}.")
        self._topic = candidates[0] if candidates else ""
        self._stamps_ns = np.array(stamps_ns[self._topic], np.int64)
        self._reader: Iterator[tuple[str, Any]] = iter(())
        self._number = len(self._stamps_ns)  # of the message that was read last
        self._message: Any = None

    def at(self, picture_stamp_ns: int) -> Depth | None:
        """Quick for stamps that come in order."""
        gaps_ns = np.abs(self._stamps_ns - picture_stamp_ns)
        if not len(gaps_ns) or gaps_ns.min() > DEPTH_WITHIN_NS:
            return None
        nearest = int(gaps_ns.argmin())
        if nearest < self._number:
            self._reader = messages_in(self._bag, lambda name, _: name == self._topic)
            self._number = -1
        while self._number < nearest:
            _, self._message = next(self._reader)
            self._number += self._message.encoding in DEPTH_ENCODINGS
        try:
            return decode_depth(self._message)
        except FrameError as error:
            raise ConfigError(f"{self._bag}: message {nearest} of {self._topic}: {error}") from None
