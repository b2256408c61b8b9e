"""The newest report from each node, with its age."""

from typing import TypeVar, cast

from movie_ros.core.reports import Report

STALE_AFTER_S = 1.0
ReportType = TypeVar("ReportType", bound=Report)


class ReportBoard:
    """One thread may post while others read. Times are on the reader's monotonic clock."""

    def __init__(self) -> None:
        self._newest: dict[type, tuple[Report, float]] = {}

    def post(self, report: Report, now_s: float) -> None:
        self._newest[type(report)] = report, now_s

    def latest(self, kind: type[ReportType]) -> ReportType | None:
        return cast(ReportType, self._newest[kind][0]) if kind in self._newest else None

    def age_s(self, kind: type, now_s: float) -> float | None:
        return max(now_s - self._newest[kind][1], 0.0) if kind in self._newest else None

    def fresh(self, kind: type[ReportType], now_s: float) -> ReportType | None:
        age_s = self.age_s(kind, now_s)
        return self.latest(kind) if age_s is not None and age_s < STALE_AFTER_S else None
