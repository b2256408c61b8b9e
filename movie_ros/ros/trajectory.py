"""A Shadow hand, or any ros2_control robot, through `JointTrajectory` topics."""

import time
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from movie_ros.core.errors import RobotError
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.driver import Channels, Duty, Reading
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.ramp import Ramp
from movie_ros.robots.settings import JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.ros.joint_states import JointStates
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import TopicWatch

MIN_TOP_SPEED_PER_S = 6.0
OVERSPEED = 2.0  # a joint that something pushes may pass its cap


def trajectory_message(names: Sequence[str], points: Sequence[tuple[float, Coordinates]]) -> JointTrajectory:
    """With a zero stamp, which means now. Each point has its time from the start, under a second."""
    timed = [
        JointTrajectoryPoint(positions=positions.tolist(), time_from_start=Duration(nanosec=round(1e9 * time_s)))
        for time_s, positions in points
    ]
    return JointTrajectory(joint_names=list(names), points=timed)


class TrajectoryDriver:
    def __init__(
        self,
        node: ServingNode,
        settings: JointSettings,
        observation: ObservationSpec,
        action: ActionSpec,
        duty: Duty | None = None,
    ) -> None:
        duty = duty or Duty()
        self._settings = settings
        self._map = joint_map(settings)
        self._driven = [self._map[axis.name] for axis in action.axes]
        self._ramp = Ramp(settings.lag_s)
        self.watch = TopicWatch(node)
        topics = sorted({joint.topic for joint in self._driven})
        for topic in topics:
            self.watch.commands(topic, "its topic in joints.map, or joints.preset_topic", allowed=duty.peers)
        self._publishers = {
            topic: node.create_publisher(JointTrajectory, topic, 1) for topic in topics if not duty.dry_run
        }
        names = dict.fromkeys([*(axis.name for axis in action.axes), *observation.state_names])
        self._sensed = [name for name in names if name not in settings.constants or name in self._map]
        needed = [self._map[name].name if name in self._map else name for name in self._sensed]
        top_speeds_per_s = {
            joint.name: max(OVERSPEED * (joint.speed_per_s or settings.speed_per_s), MIN_TOP_SPEED_PER_S)
            for joint in self._driven
        }
        self.states = JointStates(needed, top_speeds_per_s, self._channels, duty)
        for topic in settings.state_topics:
            self.states.listen(node, self.watch, topic, "joints.state_topics", shared=True)

    @property
    def reading(self) -> Reading | None:
        return self.states.reading()

    def start(self) -> None:
        self.watch.look()
        if obstacle := self.obstacle():
            raise RobotError(obstacle)
        self._ramp = Ramp(self._settings.lag_s)

    def send(self, command: Coordinates) -> None:
        """The controller holds the last point when no other follows."""
        ramp = self._ramp.points(command, time.monotonic())
        for topic, publisher in self._publishers.items():
            joints = {place: joint for place, joint in enumerate(self._driven) if joint.topic == topic}
            points = [
                (time_s, np.array([joint.sign * targets[place] + joint.offset for place, joint in joints.items()]))
                for time_s, targets in ramp
            ]
            publisher.publish(trajectory_message([joint.name for joint in joints.values()], points))

    def fault(self) -> None:
        """An inactive controller, or one that rejects a trajectory, tells us nothing. Only the motion shows it."""

    def obstacle(self) -> str | None:
        return self.watch.problem() or self.states.obstacle()

    def clear(self) -> None:
        """A trajectory controller keeps no fault of ours."""

    def close(self) -> None:
        """Its publishers end with the node."""

    def _channels(self, positions: Channels) -> Channels:
        channels = dict(self._settings.constants)
        for name in self._sensed:
            joint = self._map.get(name)
            channels[name] = joint.sign * (positions[joint.name] - joint.offset) if joint else positions[name]
        return channels
