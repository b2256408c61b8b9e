"""Serves the other nodes' reports over REST."""

from contextlib import closing

from movie_ros.api.app import create_app
from movie_ros.api.server import Server
from movie_ros.core.reports import StatusReport
from movie_ros.ros.node import ReportingNode, Stopping


class StatusNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("status")
        port = self.parameter("port", 8000, "Of the REST interface, on 127.0.0.1; 0 takes any free one.")
        self._server = Server(create_app(self.follow_reports()), port)
        self.get_logger().info(f"Status at {self._server.url}/adaptation/status")

    def report(self) -> StatusReport:
        return StatusReport(url=self._server.url)

    def run(self, stopping: Stopping) -> None:
        with closing(self._server):
            super().run(stopping)
