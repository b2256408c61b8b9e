"""The newest report from each node, with its age."""

from typing import TypeVar, cast

from movie_ros.core.reports import Report

STALE_AFTER_S = 1.0  # five missed reports
GHOST_S = 25.0  # DDS lists a killed process's publishers until its lease ends: 20 s in Fast DDS, 10 s in Cyclone
ReportType = TypeVar("ReportType", bound=Report)


class ReportBoard:
    """One thread may post while others read. Times are on the reader's monotonic clock."""

    def __init__(self) -> None:
        self._newest: dict[tuple[type, str], tuple[Report, float]] = {}
        self._instances_s: dict[type, dict[str, float]] = {}

    def post(self, report: Report, now_s: float) -> None:
        self._newest[type(report), report.subject] = report, now_s
        heard_s = self._instances_s.get(type(report), {}) | {report.instance: now_s}
        self._instances_s[type(report)] = {name: at_s for name, at_s in heard_s.items() if now_s - at_s < GHOST_S}

    def snapshot(self) -> "ReportBoard":
        """A copy that later reports leave alone."""
        copy = ReportBoard()
        copy._newest = self._newest.copy()
        copy._instances_s = self._instances_s.copy()
        return copy

    def living(self, kind: type, listed: int, now_s: float) -> int:
        """Of `listed` nodes that DDS knows, how many are not the remains of one that has fallen silent."""
        ages_s = [now_s - at_s for at_s in self._instances_s.get(kind, {}).values()]
        fresh = sum(age < STALE_AFTER_S for age in ages_s)
        silent = sum(STALE_AFTER_S <= age < GHOST_S for age in ages_s)
        return max(listed - silent, min(listed, fresh))

    def subjects(self, kind: type) -> list[str]:
        """Those that a report of this kind has ever come about."""
        return sorted(subject for heard, subject in tuple(self._newest) if heard is kind)

    def latest(self, kind: type[ReportType], subject: str = "") -> ReportType | None:
        newest = self._newest.get((kind, subject))
        return cast(ReportType, newest[0]) if newest else None

    def age_s(self, kind: type, now_s: float, subject: str = "") -> float | None:
        newest = self._newest.get((kind, subject))
        return max(now_s - newest[1], 0.0) if newest else None

    def fresh(self, kind: type[ReportType], now_s: float, subject: str = "") -> ReportType | None:
        age_s = self.age_s(kind, now_s, subject)
        return self.latest(kind, subject) if age_s is not None and age_s < STALE_AFTER_S else None

    def all_fresh(self, kind: type[ReportType], now_s: float) -> list[ReportType]:
        return [report for subject in self.subjects(kind) if (report := self.fresh(kind, now_s, subject))]
