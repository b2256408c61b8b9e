"""Gathers named joint positions from `JointState` topics."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sensor_msgs.msg import JointState

from movie_ros.robots.driver import Channels, Duty, Reading
from movie_ros.robots.joint_log import JointLog
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import ReadTopic, TopicWatch

MAX_LAG_S = 0.15  # just under the watchdog's default, so that a warning comes before a fault


class JointStates:
    """A reading is as old as its oldest joint.

    An `occasional` joint, such as xarm_ros2's gripper, is sent only while it moves. It has to have come once, but it
    ages only if it has ever come in one message with the others.
    """

    def __init__(
        self,
        needed: Sequence[str],
        top_speeds_per_s: Mapping[str, float],
        to_channels: Callable[[Channels], Channels],
        duty: Duty,
        occasional: Sequence[str] = (),
    ) -> None:
        self._steady = list(needed)
        self._occasional = list(occasional)
        self._to_channels = to_channels
        self._duty = duty
        self.log = JointLog({**dict.fromkeys([*needed, *occasional], math.inf), **top_speeds_per_s})
        self._reading: Reading | None = None

    def listen(self, node: ServingNode, watch: TopicWatch, topic: str, setting: str, *, shared: bool) -> ReadTopic:
        min_hz = self._duty.min_state_hz
        watched = watch.reads(
            topic, setting, ["sensor_msgs/msg/JointState"], min_hz=min_hz, max_lag_s=MAX_LAG_S, shared=shared
        )
        node.listen(JointState, topic, partial(self._on_state, watched), messages.ANY_SENSOR_QUEUED)
        return watched

    def listen_for_occasional(self, node: ServingNode, topic: str) -> None:
        """On a topic of their own, which may be slow."""

        def hear(message: JointState) -> None:
            now_s = time.monotonic()
            known = {
                name: at for name, at in zip(message.name, message.position, strict=False) if name in self._occasional
            }
            self.log.hear(list(known), list(known.values()), messages.stamp_ns(message), now_s, now_s)
            self._reading = None

        node.listen(JointState, topic, hear, messages.ANY_SENSOR)

    @property
    def missing(self) -> list[str]:
        return self.log.older_than([*self._steady, *self._occasional], -math.inf)

    def reading(self) -> Reading | None:
        if self._reading is None and not self.missing:
            samples = self.log.samples
            self._reading = Reading(
                arrived_s=min(samples[name].arrived_s for name in self._steady),
                channels=self._to_channels({name: sample.position for name, sample in samples.items()}),
                measured_s=min(samples[name].measured_s for name in self._steady),
            )
        return self._reading

    def obstacle(self) -> str | None:
        """Names the joints that never came, or have stopped coming while others go on."""
        if missing := self.missing:
            only_occasional = set(missing) <= set(self._occasional)
            remedy = " Its driver may tell it only while it moves: move it once." if only_occasional else ""
            return f"No joint state has come for {', '.join(missing)}.{remedy}"
        newest_s = max(self.log.samples[name].arrived_s for name in self._steady)
        stale = self.log.older_than(self._steady, newest_s - self._duty.timeout_s)
        return f"No joint state comes for {', '.join(stale)} any more." if stale else None

    def _on_state(self, topic: ReadTopic, message: JointState) -> None:
        stamp_ns = messages.stamp_ns(message)
        measured_s = topic.heard(stamp_ns)
        if doubt := self.log.hear(message.name, message.position, stamp_ns, time.monotonic(), measured_s):
            topic.doubt(doubt)
        for name in [name for name in self._occasional if name in message.name and self._steady[0] in message.name]:
            self._occasional.remove(name)
            self._steady.append(name)
        self._reading = None
