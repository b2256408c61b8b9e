"""ros2_control's joint trajectory controller, for points that hold positions alone. It is handed the time."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from movie_ros.robots.limiter import Coordinates

Release = Literal["humble", "jazzy"]
Points = Sequence[tuple[float, Coordinates]]  # each point's time from the start, and its positions


class TrajectoryController:
    """With its default settings, as in releases 2.50 (Humble) and 4.30 (Jazzy).

    A new trajectory replaces the old, and leads to its first point from the *measured* positions. Humble samples it
    at the present, so the cycle that takes a trajectory commands no motion. Jazzy samples it one cycle ahead.
    """

    def __init__(self, joints: Sequence[str], period_s: float, release: Release = "humble") -> None:
        self.joints = list(joints)
        self.active = True
        self._lead_s = period_s if release == "jazzy" else 0.0
        self._received: tuple[Points, float | None] | None = None
        self._path: list[tuple[float, Coordinates]] = []
        self._command: Coordinates | None = None

    def receive(self, names: Sequence[str], points: Points, start_s: float | None = None) -> None:
        """Without `start_s`, a zero stamp, it starts when first sampled. A sender is told of no refusal."""
        increasing = all(earlier[0] < later[0] for earlier, later in pairwise(points))
        if self.active and points and increasing and sorted(names) == sorted(self.joints):
            order = [list(names).index(joint) for joint in self.joints]
            self._received = [(time_s, np.asarray(positions)[order]) for time_s, positions in points], start_s

    def hear(self, message: Any) -> None:
        """A `JointTrajectory` with a zero stamp."""
        times_s = (point.time_from_start.sec + point.time_from_start.nanosec / 1e9 for point in message.points)
        self.receive(
            message.joint_names, list(zip(times_s, (point.positions for point in message.points), strict=True))
        )

    def update(self, now_s: float, measured: Coordinates) -> Coordinates:
        """One control cycle. Returns the positions that the hardware is told."""
        if self._command is None:
            self._command = measured.copy()
        if self._received:
            (points, start_s) = self._received
            self._received = None
            self._path = [((now_s if start_s is None else start_s) + time_s, place) for time_s, place in points]
            if now_s < self._path[0][0]:
                self._path.insert(0, (now_s, measured.copy()))
        if not self.active:
            self._path = []
        if self._path:
            self._command = self._sample(now_s + self._lead_s)
        return self._command

    def _sample(self, time_s: float) -> Coordinates:
        for (start_s, start), (end_s, end) in pairwise(self._path):
            if time_s < end_s:
                return start + (end - start) * (time_s - start_s) / (end_s - start_s)
        return self._path[-1][1]
