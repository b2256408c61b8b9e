"""The newest report from each node, with its age."""

from typing import TypeVar, cast

from movie_ros.core.reports import Report

STALE_AFTER_S = 1.0
GHOST_S = 25.0  # DDS lists a killed process's publishers until its lease ends: 20 s in Fast DDS, 10 s in Cyclone
ReportType = TypeVar("ReportType", bound=Report)


class ReportBoard:
    """One thread may post while others read. Times are on the reader's monotonic clock."""

    def __init__(self) -> None:
        self._newest: dict[type, tuple[Report, float]] = {}
        self._instances_s: dict[type, dict[str, float]] = {}

    def post(self, report: Report, now_s: float) -> None:
        self._newest[type(report)] = report, now_s
        heard_s = self._instances_s.get(type(report), {}) | {report.instance: now_s}
        self._instances_s[type(report)] = {name: at_s for name, at_s in heard_s.items() if now_s - at_s < GHOST_S}

    def living(self, kind: type, listed: int, now_s: float) -> int:
        """Of `listed` nodes that DDS knows, how many are not the remains of one that has fallen silent."""
        ages_s = [now_s - at_s for at_s in self._instances_s.get(kind, {}).values()]
        fresh, silent = (
            sum(age < STALE_AFTER_S for age in ages_s),
            sum(STALE_AFTER_S <= age < GHOST_S for age in ages_s),
        )
        return max(listed - silent, min(listed, fresh))

    def latest(self, kind: type[ReportType]) -> ReportType | None:
        return cast(ReportType, self._newest[kind][0]) if kind in self._newest else None

    def age_s(self, kind: type, now_s: float) -> float | None:
        return max(now_s - self._newest[kind][1], 0.0) if kind in self._newest else None

    def fresh(self, kind: type[ReportType], now_s: float) -> ReportType | None:
        age_s = self.age_s(kind, now_s)
        return self.latest(kind) if age_s is not None and age_s < STALE_AFTER_S else None
