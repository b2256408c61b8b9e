"""One way to watch each topic that a node reads or commands: its publishers, rate, age, lag and plausibility.

Name each topic to a `TopicWatch` with `reads` or `commands`. Tell what `reads` returns of each message, by `heard`, and
of one that cannot be true, by `doubt`. Then ask the watch for its `problem`, `warning` and `reports`.
"""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from rclpy.exceptions import NameValidationException

from movie_ros.core.arrivals import Arrivals, TopicReport
from movie_ros.core.errors import ConfigError
from movie_ros.ros.node import ServingNode

LOOK_EVERY_S = 0.1
DOUBT_LASTS_S = 2.0
# A slow topic is not silent until it has missed so many.
MISSED_MESSAGES = 2.5
MIN_PATIENT_HZ = 4.0
OTHER_CLOCK_S = 60.0  # stamps this far off are plainly a device's own, and nothing believes them
LAG_STEP_S = 0.05  # so that a warning's text stays the same
UNNAMED = "a node that has not given its name"
UNKNOWN_NODE_NAME = "_NODE_NAME_UNKNOWN_"  # DDS may announce a publisher before its node


def node_name(endpoint: Any) -> str:
    if endpoint.node_name == UNKNOWN_NODE_NAME:
        return UNNAMED
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


@dataclass
class _Watched:
    node: ServingNode
    name: str
    publishers: list[str] = field(default_factory=list, init=False)
    types: list[str] = field(default_factory=list, init=False)

    def look(self) -> None:
        """By name, since DDS lists a killed node's publisher for 20 s beside that of its successor."""
        own = self.node.get_fully_qualified_name()
        others = [one for one in self.node.get_publishers_info_by_topic(self.name) if node_name(one) != own]
        self.publishers = sorted({node_name(one) for one in others})
        self.types = sorted({one.topic_type for one in others})


@dataclass
class ReadTopic(_Watched):
    setting: str
    type_names: Collection[str]
    min_hz: float
    max_lag_s: float
    silent_after_s: float
    shared: bool
    arrivals: Arrivals = field(default_factory=Arrivals, init=False)
    _doubt: str = field(default="", init=False)
    _doubted_s: float = field(default=-math.inf, init=False)
    _similar: list[str] = field(default_factory=list, init=False)
    excused_s: float = field(default=-math.inf, init=False)

    def heard(self, stamp_ns: int = 0) -> float:
        """Returns when the message's content was measured, on the monotonic clock. A stamp of 0 is none."""
        lag_s = (self.node.get_clock().now().nanoseconds - stamp_ns) / 1e9 if stamp_ns else None
        return self.arrivals.note(time.monotonic(), lag_s)

    def doubt(self, what: str) -> None:
        """`what` goes on from the topic's name, as in "has joint1 jumping by 2 rad"."""
        if time.monotonic() - self._doubted_s > DOUBT_LASTS_S:
            self.look()  # a new publisher is the likeliest cause
        self._doubt = what
        self._doubted_s = time.monotonic()

    def look(self) -> None:
        super().look()
        if self.setting and not self.publishers:
            self._similar = [
                name
                for name, types in self.node.get_topic_names_and_types()
                if set(types) & set(self.type_names) and name != self.name and self.node.count_publishers(name)
            ]

    def problem(self) -> str | None:
        now_s = time.monotonic()
        names = " and ".join(self.publishers)
        if now_s - self._doubted_s < DOUBT_LASTS_S:
            if len(self.publishers) > 1:
                return f"{self.name} {self._doubt}: {names} publish it, and disagree. Stop all but one."
            return f"{self.name} {self._doubt}. Check {names or 'its driver'}."
        if not self.shared and len(set(self.publishers) - {UNNAMED}) > 1:
            return f"{names} publish {self.name}. Stop all but one."
        if not self.setting:
            return None
        if self.types and not set(self.types) & set(self.type_names):
            return f"{self.name} is a {self.types[0]}, not a {' or '.join(self.type_names)}. Correct {self.setting}."
        age_s = self.arrivals.age_s(now_s)
        if not self.publishers and (age_s is None or age_s > DOUBT_LASTS_S):
            similar = f" Of its type there is {', '.join(self._similar)}." if self._similar else ""
            return f"Nothing publishes {self.name}. Start its driver, or correct {self.setting}.{similar}"
        patience_s = max(self.silent_after_s, MISSED_MESSAGES / max(self.arrivals.rate_hz or 0.0, MIN_PATIENT_HZ))
        if (math.inf if age_s is None else min(age_s, now_s - self.excused_s)) > patience_s:
            return f"{self.name} is silent. Check {names or 'its driver'}."
        return None

    def warning(self) -> str | None:
        rate_hz = self.arrivals.rate_hz
        lag_s = self.arrivals.lag_s
        if rate_hz is not None and rate_hz < self.min_hz:
            remedy = f", or correct {self.setting}" if self.setting else ""
            return f"{self.name} comes at less than the {self.min_hz:.0f} Hz that is needed. Raise its rate{remedy}."
        if lag_s is not None and self.max_lag_s < abs(lag_s) < OTHER_CLOCK_S:
            lag = f"{LAG_STEP_S * round(abs(lag_s) / LAG_STEP_S):.2f} s {'behind' if lag_s > 0 else 'ahead of'}"
            return f"The stamps on {self.name} are {lag} our clock. Check the hosts' clocks, and the driver's delay."
        return None

    def report(self) -> TopicReport:
        return TopicReport(
            topic=self.name,
            role="reads",
            publishers=self.publishers,
            rate_hz=self.arrivals.rate_hz,
            age_s=self.arrivals.age_s(time.monotonic()),
            lag_s=self.arrivals.lag_s,
            problem=self.problem(),
            warning=self.warning(),
        )


@dataclass
class CommandedTopic(_Watched):
    allowed: Collection[str]
    remedy: str
    setting: str
    _unheard: bool = field(default=False, init=False)

    def look(self) -> None:
        super().look()
        self._unheard = bool(self.setting) and not self.node.count_subscribers(self.name)

    def problem(self) -> str | None:
        if rivals := [name for name in self.publishers if not name.endswith(tuple(self.allowed))]:
            return f"{self.name} is also published by {' and '.join(rivals)}. {self.remedy}"
        if self._unheard:
            return f"Nothing listens on {self.name}. Start its controller, or correct {self.setting}."
        return None

    def warning(self) -> None:
        """Whatever is wrong here is a problem."""

    def report(self) -> TopicReport:
        return TopicReport(topic=self.name, role="commands", publishers=self.publishers, problem=self.problem())


class TopicWatch:
    """It subscribes to nothing and publishes nothing. Its answers cost no look at the ROS graph."""

    def __init__(self, node: ServingNode) -> None:
        self._node = node
        self._read: list[ReadTopic] = []
        self._commanded: dict[str, CommandedTopic] = {}
        node.every(LOOK_EVERY_S, self.look)

    def reads(
        self,
        topic: str,
        setting: str = "",
        type_names: Collection[str] = (),
        *,
        min_hz: float = 0.0,
        max_lag_s: float = math.inf,
        silent_after_s: float = math.inf,
        shared: bool = False,
    ) -> ReadTopic:
        """A topic that the user names by `setting` must be published, as one of `type_names` ("pkg/msg/Name").

        Only a `shared` topic may have several publishers.
        """
        name = self._resolved(topic)
        watched = ReadTopic(self._node, name, setting, type_names, min_hz, max_lag_s, silent_after_s, shared)
        self._read.append(watched)
        self._require_no_loop()
        return watched

    def commands(
        self, topic: str, setting: str = "", *, allowed: Collection[str] = (), remedy: str = "Stop that node."
    ) -> None:
        """Only this node may publish it, and those whose full name ends in one of `allowed`.

        A topic that the user names by `setting` must have a listener.
        """
        name = self._resolved(topic)
        self._commanded.setdefault(name, CommandedTopic(self._node, name, allowed, remedy, setting))
        self._require_no_loop()

    def excuse_silence(self) -> None:
        """The node has been too busy to listen until now."""
        for topic in self._read:
            topic.excused_s = time.monotonic()

    def look(self) -> None:
        for topic in self._topics():
            topic.look()

    def problem(self) -> str | None:
        return next(filter(None, (topic.problem() for topic in self._topics())), None)

    def warning(self) -> str | None:
        return next(filter(None, (topic.warning() for topic in self._topics())), None)

    def reports(self) -> list[TopicReport]:
        return [topic.report() for topic in self._topics()]

    def _require_no_loop(self) -> None:
        for topic in self._read:
            if topic.name in self._commanded:
                raise ConfigError(
                    f"{topic.setting} is {topic.name}, which is our own output. "
                    "Give the driver's topic another name, or launch with a namespace."
                )

    def _topics(self) -> list[CommandedTopic | ReadTopic]:
        return [*self._commanded.values(), *self._read]

    def _resolved(self, topic: str) -> str:
        try:
            return str(self._node.resolve_topic_name(topic))
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise ConfigError(f"{topic!r} is no topic name: {' '.join(str(error).split())}") from None
