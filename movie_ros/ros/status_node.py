"""Serves the other nodes' reports: as the dashboard, over REST and on `/diagnostics`."""

import time
from contextlib import closing
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import ValidationError
from std_msgs.msg import String

from movie_ros.api.app import create_app
from movie_ros.api.checkups import NODES, Checkup
from movie_ros.api.history import SAMPLE_PERIOD_S, History
from movie_ros.api.port import LOOPBACK, read_token
from movie_ros.api.results import Results
from movie_ros.api.server import Server
from movie_ros.api.watch import State, Watch
from movie_ros.core.errors import ModelError, require_known
from movie_ros.core.reports import StatusReport
from movie_ros.model.catalog import VIEW_FILE, read_config
from movie_ros.recording.results import EpisodeEvent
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
            require_known("node", name.partition(":")[0], NODES)
        history = History(Path(self.parameter("data_dir", ".", "For the event log."), "events.jsonl"), time.monotonic())
        model = self.parameter("model", "", "The model folder, for its task and its picture.")
        board = self.follow_reports(then=lambda: self._watch.note_events())
        self._watch = Watch(board, history, expected, results=self._results(model))
        self.subscribe(messages.EPISODE, self._on_episode)
        self._link = StatusLink(self, Path(model, VIEW_FILE), board)
        self._server = Server(create_app(self._watch, self._link, token), port, host)
        history.dashboard = self._server.url
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(SAMPLE_PERIOD_S, self._watch.sample)
        self.every(DIAGNOSTICS_PERIOD_S, self._diagnose)
        self.get_logger().info(f"Dashboard at {self._server.url}/, status at {self._server.url}/adaptation/status")

    def report(self) -> StatusReport:
        return StatusReport(url=self._server.url, problem=self._watch.history.problem)

    def run(self, stopping: Stopping) -> None:
        self._server.start()
        with closing(self._server), closing(self._link):
            super().run(stopping)

    def _results(self, model: str) -> Results:
        try:
            config = read_config(Path(model)) if model else None
        except ModelError as error:  # the policy node fails on it too, and we must stay up to say so
            self.get_logger().warning(f"The task is not known. {error}")
            config = None
        if not config:
            return Results()
        trained_return = config.score.get("planner") if config.score.get("metric") == "return" else None
        return Results(config.task, trained_return if isinstance(trained_return, int | float) else None)

    def _on_episode(self, message: String) -> None:
        try:
            self._watch.results.note(EpisodeEvent.model_validate_json(message.data))
        except ValidationError:
            self.get_logger().warning("Ignoring an unreadable message on episode.", throttle_duration_sec=10.0)
        self._watch.note_events()

    def _diagnose(self) -> None:
        state = self._watch.state()
        statuses = [self._diagnosis(checkup, state) for checkup in state.checkups]
        stamped = messages.header(self.get_clock().now().nanoseconds)
        self._diagnostics.publish(DiagnosticArray(header=stamped, status=statuses))

    def _diagnosis(self, checkup: Checkup, state: State) -> DiagnosticStatus:
        report = None
        if checkup.source:
            kind, subject = checkup.source
            report = state.board.fresh(kind, state.now_s, subject)
        return DiagnosticStatus(
            level=getattr(DiagnosticStatus, checkup.level.upper()),
            name="movie_ros: " + f"{self.get_namespace()}/{checkup.node}".lstrip("/"),
            message=checkup.message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in report or () if value is not None],
        )
