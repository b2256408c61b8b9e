"""The reports, as Prometheus wants them. A silent node has no figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from movie_ros.api.checkups import Checkup, Level, health
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    AdaptationState,
    CameraReport,
    PolicyReport,
    RecorderReport,
    Report,
    RobotMode,
    RobotReport,
)

# By report: a name, which ends in _total for a counter, then its field, its scale and its help.
FIGURES: dict[type[Report], list[tuple[str, str, float, str]]] = {
    CameraReport: [
        ("camera_frames_total", "frames", 1, "Frames published."),
        ("camera_dropped_total", "dropped", 1, "Pictures that could not be used."),
    ],
    PolicyReport: [
        ("policy_actions_total", "actions", 1, "Frames answered with an action."),
        ("policy_stops_total", "stops", 1, "Frames that had to be answered with a stop."),
        ("policy_late_steps_total", "late_steps", 1, "Steps longer than a control period."),
        ("policy_step_p50_seconds", "step_p50_ms", 1e-3, "Median time to act, over the last 500 steps."),
        ("policy_step_p99_seconds", "step_p99_ms", 1e-3, "99th percentile of the same."),
        ("policy_swaps_total", "swaps", 1, "Weights applied."),
        ("policy_refused_weights_total", "refused_weights", 1, "Weights refused."),
        ("policy_applied_version", "applied_version", 1, "Of the weights in use."),
    ],
    AdaptationReport: [
        ("adaptation_updates_total", "updates", 1, "Pieces of learning done."),
        ("adaptation_rollbacks_total", "rollbacks", 1, "Returns to earlier weights."),
        ("adaptation_cpu_seconds_total", "cpu_s", 1, "CPU time spent learning."),
        ("adaptation_published_version", "published_version", 1, "Of the newest weights sent."),
        ("adaptation_loss", "loss", 1, "The method's own loss on recent transitions."),
        ("view_shifted", "view_shifted", 1, "Whether the camera has left the training view."),
        ("view_shift_pixels", "view_shift_px", 1, "How far the work area has moved in the picture."),
    ],
    RecorderReport: [("recorded_bytes", "recorded_mb", 1e6, "The size of the recording.")],
}


@dataclass
class Metrics(Collector):
    board: ReportBoard
    checkups: list[Checkup]
    now_s: float

    def collect(self) -> Iterator[Metric]:
        yield _one_of("health", "status", health(self.checkups).status, ("ok", "degraded", "down"))
        levels = GaugeMetricFamily("movie_ros_node_level", "0 ok, 1 warn, 2 error, 3 silent.", labels=["node"])
        for checkup in self.checkups:
            levels.add_metric([checkup.node], get_args(Level).index(checkup.level))
        yield levels
        if learner := self.board.fresh(AdaptationReport, self.now_s):
            yield _one_of("adaptation_state", "state", learner.state, get_args(AdaptationState))
        if robot := self.board.fresh(RobotReport, self.now_s):
            yield _one_of("robot_mode", "mode", robot.mode, get_args(RobotMode))
        for kind, figures in FIGURES.items():
            report = self.board.fresh(kind, self.now_s)
            for name, field, scale, description in figures if report else ():
                if (value := getattr(report, field)) is not None:
                    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                    yield family(f"movie_ros_{name}", description, scale * value)


def _one_of(name: str, label: str, current: str, choices: tuple[str, ...]) -> Metric:
    family = GaugeMetricFamily(f"movie_ros_{name}", f"1 for the current {label}.", labels=[label])
    for choice in choices:
        family.add_metric([choice], choice == current)
    return family
