"""Records the loop's topics into an MCAP rosbag2."""

from contextlib import closing
from functools import partial
from pathlib import Path

from movie_ros.recording.bags import BagWriter
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode, Stopping

TOPICS = (
    messages.CAMERA_IMAGE,
    messages.ROBOT_STATE,
    messages.POLICY_ACTION,
    messages.APPLIED_ACTION,
    messages.EPISODE,
    messages.REPORT,
)
QUEUE_DEPTH = 200


class RecorderNode(ServingNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        named = {self.resolve_topic_name(topic.name): topic for topic in TOPICS}
        types = {
            name: f"{one.message_type.__module__.split('.')[0]}/msg/{one.message_type.__name__}"
            for name, one in named.items()
        }
        self._bag = BagWriter(Path(self.parameter("folder", "", "A new folder for the bag.")), types)
        for name, topic in named.items():
            self.create_subscription(
                topic.message_type, name, partial(self._write, name), topic.qos(QUEUE_DEPTH), raw=True
            )

    def run(self, stopping: Stopping) -> None:
        with closing(self._bag):
            super().run(stopping)

    def _write(self, topic: str, content: bytes) -> None:
        self._bag.write(topic, self.get_clock().now().nanoseconds, content)
