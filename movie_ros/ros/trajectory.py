"""A Shadow hand, or any ros2_control robot, through `JointTrajectory` topics."""

from builtin_interfaces.msg import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from movie_ros.core.errors import RobotError
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.ros.joint_states import JointStates
from movie_ros.ros.node import ReportingNode


class TrajectoryDriver:
    def __init__(
        self, node: ReportingNode, settings: JointSettings, observation: ObservationSpec, action: ActionSpec
    ) -> None:
        self._settings, self._map = settings, joint_map(settings)
        self._driven = [self._map[axis.name] for axis in action.axes]
        self._publishers = {
            topic: node.create_publisher(JointTrajectory, topic, 1) for topic in {one.topic for one in self._driven}
        }
        names = dict.fromkeys([*(axis.name for axis in action.axes), *observation.state_names])
        self._sensed = [name for name in names if name not in settings.constants or name in self._map]
        needed = [self._map[name].name if name in self._map else name for name in self._sensed]
        self.states = JointStates(node, settings.state_topics, needed, self._channels)

    @property
    def reading(self) -> Reading | None:
        return self.states.reading()

    def start(self) -> None:
        if fault := self.fault():
            raise RobotError(fault)

    def send(self, command: Coordinates) -> None:
        """One point, with a zero stamp, which means now. The controller holds it when no other follows."""
        lag = Duration(nanosec=round(1e9 * self._settings.lag_s))
        for topic, publisher in self._publishers.items():
            targets = {
                joint.name: joint.sign * position + joint.offset
                for joint, position in zip(self._driven, command.tolist(), strict=True)
                if joint.topic == topic
            }
            point = JointTrajectoryPoint(positions=list(targets.values()), time_from_start=lag)
            publisher.publish(JointTrajectory(joint_names=list(targets), points=[point]))

    def fault(self) -> str | None:
        deaf = [topic for topic, publisher in self._publishers.items() if not publisher.get_subscription_count()]
        return f"No controller listens on {', '.join(sorted(deaf))}." if deaf else None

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
