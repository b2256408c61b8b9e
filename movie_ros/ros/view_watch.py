"""Runs a corrector inside a node, and tells the other nodes what it sees."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from statistics import median
from typing import Any

import numpy as np
from std_msgs.msg import Bool

from movie_ros.camera.correcting import CropCorrector
from movie_ros.camera.settings import Crop
from movie_ros.core.environment import Frame
from movie_ros.core.reports import MODEL_CAMERA, REPORT_PERIOD_S, CorrectorReport
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode, age_s
from movie_ros.ros.pose_publisher import PosePublisher
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.guide import guidance, panels
from movie_ros.view.reference import load_reference

WATCH_PERIOD_S = 0.05
# With no frame for this long, or for three of the camera's usual periods if that is longer, the view is not usable.
LATE_AFTER_S = 0.2
LATE_AFTER_PERIODS = 3
TIMED_FRAMES = 100
NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class ViewWatch:
    def __init__(
        self, node: ReportingNode, corrector: Corrector, camera: str, *, accept_approximate: bool = False
    ) -> None:
        self._node = node
        self._corrector = corrector
        self._camera = camera
        self._usable_states = {"home", "corrected", "approximate"} if accept_approximate else {"home", "corrected"}
        self._usable_publisher = node.publisher(messages.view_usable(camera))
        self._preview_publisher = node.publisher(messages.view_preview(camera))
        self.reference = corrector.reference
        self._poses = PosePublisher(node, camera) if self.reference.workcell else None
        self._newest: Correction | None = None  # without its picture, which may be large
        self._arrivals_s: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._times_s: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._frames = 0
        self._preview_at_s = 0.0
        self._said_usable: bool | None = None
        node.every(WATCH_PERIOD_S, self._say_usable)

    def corrected(self, frame: Frame, depth_m: Any = None, joints: Any = None, stamp_ns: int | None = None) -> Frame:
        """Raises `FrameError` for a frame that does not suit the reference."""
        started_s = time.monotonic()
        correction = self._corrector.correct(frame, depth_m, joints)
        if self._poses and correction.pose is not None:
            self._poses.publish(correction.pose, stamp_ns or self._node.get_clock().now().nanoseconds)
        self._newest = replace(correction, frame=NO_PICTURE)
        self._frames += 1
        self._arrivals_s.append(started_s)
        self._times_s.append(time.monotonic() - started_s)
        if self._said_usable and not self._usable():  # before the frame itself goes out
            self._say_usable()
        if started_s > self._preview_at_s and self._preview_publisher.get_subscription_count():
            self._preview_at_s = started_s + REPORT_PERIOD_S
            picture = panels(frame, correction, self._corrector)
            self._preview_publisher.publish(messages.image_message(picture, messages.header(time.time_ns())))
        return correction.frame

    def report(self, problem: str | None = None, input_fault: str | None = None) -> CorrectorReport:
        """`input_fault` is what the node knows of why depth or joints may be missing."""
        reference = self._corrector.reference
        times_s = tuple(self._times_s)
        period_s = self._period_s()
        fields = {
            "camera": self._camera,
            "usable": self._usable(),
            "width_px": reference.size[0],
            "frames": self._frames,
            "frame_age_s": age_s(self._arrivals_s[-1] if self._arrivals_s else None),
            "problem": problem,
            "in_3d": reference.workcell is not None,
        }
        if (correction := self._newest) and not self._late():
            fields |= asdict(guidance(correction, reference))
            fields |= {name: getattr(correction, name) for name in ("state", "shift_px", "residual_px", "unseen_share")}
            fields["warning"] = correction.warning and " ".join(filter(None, (correction.warning, input_fault)))
            if outlook := correction.outlook:
                fields |= {**asdict(outlook), "concern": outlook.concern}
            fields["received_hz"] = round(1 / period_s, 1) if period_s else None
            fields["frame_p50_ms"], fields["frame_p99_ms"] = np.percentile(1e3 * np.array(times_s), [50, 99]).round(2)
        return CorrectorReport.model_validate(fields)

    def close(self) -> None:
        self._newest = None
        self._say_usable()
        self._corrector.close()

    def _period_s(self) -> float:
        """0 until it is known."""
        periods_s = np.diff(tuple(self._arrivals_s)).tolist()
        return float(median(periods_s)) if len(periods_s) > 2 else 0.0

    def _late(self) -> bool:
        waited_s = time.monotonic() - self._arrivals_s[-1]
        return waited_s > LATE_AFTER_S and waited_s > LATE_AFTER_PERIODS * self._period_s()

    def _usable(self) -> bool:
        newest = self._newest
        if newest and newest.outlook and not newest.outlook.usable:
            return False
        return bool(newest and self._node.active and newest.state in self._usable_states and not self._late())

    def _say_usable(self) -> None:
        self._said_usable = self._usable()
        self._usable_publisher.publish(Bool(data=self._said_usable))


def watch_before_model(
    node: ReportingNode, crop: Crop | None, *, wait: bool, input_fault: Callable[[], str | None] = lambda: None
) -> ViewWatch | None:
    """For a camera node, real or simulated, that was given a reference. It reports beside that node's own report."""
    folder = node.parameter("reference", "", "A reference folder, to correct each picture by before it is cropped.")
    if not folder:
        return None
    watch = ViewWatch(node, CropCorrector(load_reference(folder), crop, wait=wait), MODEL_CAMERA)

    def send_report() -> None:
        node.send(watch.report(None, input_fault()).model_copy(update={"before_model": True}))

    node.every(REPORT_PERIOD_S, send_report)
    return watch
