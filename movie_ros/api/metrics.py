"""The reports, as Prometheus wants them. A silent node has no figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from movie_ros.api.checkups import Checkup, Level, health
from movie_ros.core.board import ReportBoard
from movie_ros.core.names import ViewState
from movie_ros.core.reports import (
    AdaptationReport,
    AdaptationState,
    CameraReport,
    CorrectorReport,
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
# The same for the correctors, whose figures have a `camera` label.
CORRECTOR_FIGURES = [
    ("corrector_frames_total", "frames", 1.0, "Frames corrected or passed on."),
    ("corrector_usable", "usable", 1, "Whether the view is usable."),
    ("corrector_shift_pixels", "shift_px", 1, "How far the picture's middle half has moved."),
    ("corrector_unseen_ratio", "unseen_share", 1, "The part of the picture that is filled from the reference."),
    ("corrector_out_of_sight_ratio", "out_of_sight_share", 1, "The part of the work area that is outside the picture."),
    ("corrector_hidden_ratio", "hidden_share", 1, "The part of the work area that is behind something."),
    ("corrector_frame_p50_seconds", "frame_p50_ms", 1e-3, "Median time to correct a frame, over the last 100."),
    ("corrector_frame_p99_seconds", "frame_p99_ms", 1e-3, "99th percentile of the same."),
]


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
                    yield _family(name)(f"movie_ros_{name}", description, scale * value)
        if views := self.board.all_fresh(CorrectorReport, self.now_s):
            yield from _of_correctors(views)


def _family(name: str) -> type[CounterMetricFamily | GaugeMetricFamily]:
    return CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily


def _of_correctors(views: list[CorrectorReport]) -> Iterator[Metric]:
    states = GaugeMetricFamily("movie_ros_corrector_state", "1 for the current state.", labels=["camera", "state"])
    for view in views:
        for state in get_args(ViewState):
            states.add_metric([view.camera, state], state == view.state)
    yield states
    for name, field, scale, description in CORRECTOR_FIGURES:
        family = _family(name)(f"movie_ros_{name}", description, labels=["camera"])
        for view in views:
            if (value := getattr(view, field)) is not None:
                family.add_metric([view.camera], scale * value)
        yield family


def _one_of(name: str, label: str, current: str, choices: tuple[str, ...]) -> Metric:
    family = GaugeMetricFamily(f"movie_ros_{name}", f"1 for the current {label}.", labels=[label])
    for choice in choices:
        family.add_metric([choice], choice == current)
    return family
