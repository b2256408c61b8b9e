"""Serves the other nodes' reports: as the dashboard, over REST and on `/diagnostics`."""

import time
from contextlib import closing
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from movie_ros.api.app import Watch, create_app
from movie_ros.api.checkups import NODES, Checkup
from movie_ros.api.history import SAMPLE_PERIOD_S, History
from movie_ros.api.port import LOOPBACK, read_token
from movie_ros.api.server import Server
from movie_ros.core.errors import require_known
from movie_ros.core.reports import StatusReport
from movie_ros.model.catalog import VIEW_FILE
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode, Stopping
from movie_ros.ros.status_link import StatusLink

DIAGNOSTICS_PERIOD_S = 1.0


class StatusNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("status")
        host = self.parameter("host", LOOPBACK, "The address to serve on. Any but loopback needs a token.")
        port = self.ranged_parameter("port", 8000, (0, 65535), "0 takes any free one.")
        token = read_token(host, self.parameter("token_file", "", "A file with the token that requests must carry."))
        expected = self.parameter("nodes", "camera policy adaptation", "Those whose silence is a problem.").split()
        for name in expected:
            require_known("node", name, NODES)
        history = History(Path(self.parameter("data_dir", ".", "For the event log."), "events.jsonl"), time.monotonic())
        self._watch = watch = Watch(self.follow_reports(), history, expected)
        link = StatusLink(self, Path(self.parameter("model", "", "The model folder, for its picture."), VIEW_FILE))
        self._server = Server(create_app(watch, link, token), port, host)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(SAMPLE_PERIOD_S, lambda: history.note(watch.board, watch.checkups(), time.monotonic()))
        self.every(DIAGNOSTICS_PERIOD_S, self._diagnose)
        self.get_logger().info(f"Dashboard at {self._server.url}/, status at {self._server.url}/adaptation/status")

    def report(self) -> StatusReport:
        return StatusReport(url=self._server.url, problem=self._watch.history.problem)

    def run(self, stopping: Stopping) -> None:
        self._server.start()
        with closing(self._server):
            super().run(stopping)

    def _diagnose(self) -> None:
        statuses = [self._diagnosis(checkup) for checkup in self._watch.checkups()]
        stamped = messages.header(self.get_clock().now().nanoseconds)
        self._diagnostics.publish(DiagnosticArray(header=stamped, status=statuses))

    def _diagnosis(self, checkup: Checkup) -> DiagnosticStatus:
        report = self._watch.board.fresh(NODES[checkup.node][0], time.monotonic())
        return DiagnosticStatus(
            level=getattr(DiagnosticStatus, checkup.level.upper()),
            name="movie_ros: " + f"{self.get_namespace()}/{checkup.node}".lstrip("/"),
            message=checkup.message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in report or () if value is not None],
        )
