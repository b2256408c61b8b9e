"""Gathers named joint positions from `JointState` topics."""

import math
import time
from collections.abc import Callable, Sequence

from sensor_msgs.msg import JointState

from movie_ros.robots.driver import Channels, Reading
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode


class JointStates:
    """By name, since a topic may hold other joints, in any order. A reading is as old as its oldest needed joint."""

    def __init__(
        self,
        node: ReportingNode,
        topics: Sequence[str],
        needed: Sequence[str],
        to_channels: Callable[[Channels], Channels],
    ) -> None:
        self._needed, self._to_channels = needed, to_channels
        self._positions: dict[str, float] = {}
        self._heard: dict[str, tuple[float, int]] = {}  # when, and with what stamp
        self._reading: Reading | None = None
        for topic in topics:
            node.listen(JointState, topic, self._on_state, messages.ANY_SENSOR_QUEUED)

    @property
    def missing(self) -> list[str]:
        return [name for name in self._needed if name not in self._heard]

    def reading(self) -> Reading | None:
        if self._reading is None and not self.missing:
            arrived_s = min(self._heard[name][0] for name in self._needed)
            self._reading = Reading(arrived_s, self._to_channels(self._positions))
        return self._reading

    def _on_state(self, message: JointState) -> None:
        now_s, stamp_ns = time.monotonic(), messages.stamp_ns(message)
        for name, position in zip(message.name, message.position, strict=False):
            repeated = stamp_ns and name in self._heard and self._heard[name][1] == stamp_ns
            if math.isfinite(position) and not repeated:
                self._positions[name], self._heard[name], self._reading = position, (now_s, stamp_ns), None
