"""Records the loop's topics into an MCAP rosbag2."""

from functools import partial

from movie_ros.core.errors import ConfigError
from movie_ros.core.names import MAX_QUOTA_MB
from movie_ros.core.paths import user_path
from movie_ros.core.reports import RecorderReport
from movie_ros.recording.bags import CHUNK_BYTES, BagWriter
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode, Stopping

TOPICS = (
    messages.CAMERA_IMAGE,
    messages.ROBOT_STATE,
    messages.POLICY_ACTION,
    messages.APPLIED_ACTION,
    messages.EPISODE,
    messages.REPORT,
)
QUEUE_DEPTH = 200


class RecorderNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        named = {self.resolve_topic_name(topic.name): topic for topic in TOPICS}
        types = {
            name: f"{one.message_type.__module__.split('.')[0]}/msg/{one.message_type.__name__}"
            for name, one in named.items()
        }
        self._quota_mb = self.ranged_parameter("quota_mb", 0, (0, MAX_QUOTA_MB), "The bag's largest size; 0 is none.")
        folder = user_path(self.parameter("folder", "", "A folder for the bag."))
        latched = [name for name, topic in named.items() if topic.latched]
        self._bag: BagWriter | None = BagWriter(folder, types, latched)
        self._size_bytes = 0
        self._problem: str | None = None
        for name, topic in named.items():
            self.create_subscription(
                topic.message_type, name, partial(self._write, name), topic.qos(QUEUE_DEPTH), raw=True
            )

    def run(self, stopping: Stopping) -> None:
        try:
            super().run(stopping)
        finally:
            self._close()

    def report(self) -> RecorderReport:
        return RecorderReport(recorded_mb=round(self._size_bytes / 1e6, 1), problem=self._problem)

    def _write(self, topic: str, content: bytes) -> None:
        if not self._bag:
            return
        self._size_bytes = self._bag.size_bytes
        if 0 < self._quota_mb * 1e6 < self._size_bytes + CHUNK_BYTES + len(content):
            self._close(f"The recording has ended at its quota of {self._quota_mb} MB. Raise record_quota_mb.")
            return
        try:
            self._bag.write(topic, self.get_clock().now().nanoseconds, content)
        except OSError as error:
            self._close(f"The recording has ended: {error.strerror}.")

    def _close(self, problem: str | None = None) -> None:
        """The robot must outlive a full disk, so nothing is raised."""
        bag = self._bag
        self._bag = None
        try:
            if bag:
                bag.close()
        except (OSError, ConfigError) as error:
            problem = problem or f"The recording was not closed: {error}"
        if problem:
            self._problem = problem
            self.get_logger().error(problem)
