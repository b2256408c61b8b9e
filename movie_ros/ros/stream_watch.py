"""Times one camera's frames inside a node, and tells whether its view is usable."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

import numpy as np
from std_msgs.msg import Bool

from movie_ros.core.environment import Frame
from movie_ros.core.reports import REPORT_PERIOD_S, CorrectorReport
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode, age_s
from movie_ros.view.geometry import at_most, resized, size_of
from movie_ros.view.guide import PANEL_PX
from movie_ros.view.reference import Reference
from movie_ros.view.swaps import SwapWatch

WATCH_PERIOD_S = 0.05
# With no frame for this long, or for three of the camera's usual periods if that is longer, the view is not usable.
LATE_AFTER_S = 0.2
LATE_AFTER_PERIODS = 3
TIMED_FRAMES = 100


class StreamWatch:
    """By itself it passes each frame through, as a wrist camera needs. `others` are the cell's fixed cameras."""

    def __init__(self, node: ReportingNode, camera: str, others: Mapping[str, Reference]) -> None:
        self._node = node
        self._camera = camera
        self._usable_publisher = node.publisher(messages.view_usable(camera))
        self._preview_publisher = node.publisher(messages.view_preview(camera))
        self._swaps = SwapWatch(others)
        self._shows: str | None = None
        self._arrivals_s: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._times_s: deque[float] = deque(maxlen=TIMED_FRAMES)
        self._frames = 0
        self._width_px = 1
        self._preview_at_s = 0.0
        self._said_usable: bool | None = None
        self._closed = False
        node.every(WATCH_PERIOD_S, self._say_usable)

    def corrected(self, frame: Frame, depth_m: Any = None, joints: Any = None, stamp_ns: int | None = None) -> Frame:
        started_s = time.monotonic()
        self._shows = self._swaps.shown(frame, None, None, started_s)
        self._width_px = frame.shape[1]
        self._count(started_s, lambda: np.hstack(3 * [resized(frame, at_most(size_of(frame), PANEL_PX))]))
        return frame

    def report(self, problem: str | None = None, input_fault: str | None = None) -> CorrectorReport:
        """`input_fault` is what the node knows of why depth or joints may be missing."""
        fields = {
            "camera": self._camera,
            "usable": self._usable(),
            "frames": self._frames,
            "frame_age_s": age_s(self._arrivals_s[-1] if self._arrivals_s else None),
            "problem": problem,
            **self._about_camera(),
        }
        if self._flowing():
            period_s = self._period_s()
            fields |= {"state": "lost", "shows": self._shows} if self._shows else self._about_view(input_fault)
            fields["received_hz"] = round(1 / period_s, 1) if period_s else None
            times_ms = 1e3 * np.array(tuple(self._times_s))
            fields["frame_p50_ms"], fields["frame_p99_ms"] = np.percentile(times_ms, [50, 99]).round(2)
        return CorrectorReport.model_validate(fields)

    def close(self) -> None:
        self._closed = True
        self._say_usable()

    def _about_camera(self) -> dict[str, Any]:
        return {"wrist": True, "width_px": self._width_px}

    def _about_view(self, input_fault: str | None) -> dict[str, Any]:
        return {"state": "home"}

    def _count(self, started_s: float, preview: Callable[[], Frame]) -> None:
        """A frame that is about to go out."""
        self._frames += 1
        self._times_s.append(time.monotonic() - started_s)
        self._arrivals_s.append(started_s)
        if self._said_usable and not self._usable():  # before the frame itself goes out
            self._say_usable()
        if started_s > self._preview_at_s and self._preview_publisher.get_subscription_count():
            self._preview_at_s = started_s + REPORT_PERIOD_S
            self._preview_publisher.publish(messages.image_message(preview(), messages.header(time.time_ns())))

    def _period_s(self) -> float:
        """0 until it is known."""
        periods_s = np.diff(tuple(self._arrivals_s)).tolist()
        return float(median(periods_s)) if len(periods_s) > 2 else 0.0

    def _flowing(self) -> bool:
        if self._closed or not self._arrivals_s:
            return False
        waited_s = time.monotonic() - self._arrivals_s[-1]
        return waited_s <= LATE_AFTER_S or waited_s <= LATE_AFTER_PERIODS * self._period_s()

    def _usable(self) -> bool:
        return self._node.active and self._flowing() and not self._shows

    def _say_usable(self) -> None:
        self._said_usable = self._usable()
        self._usable_publisher.publish(Bool(data=self._said_usable))
