"""Joint targets as the two-point trajectories that a trajectory controller needs."""

from movie_ros.robots.limiter import Coordinates


class Ramp:
    """A controller leads to each new trajectory's first point from the *measured* positions.

    Sent as often as it runs, lone points therefore move nothing. So the first point is due at once, and is where the
    last trajectory has got to.
    """

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self._last: tuple[float, Coordinates, Coordinates] | None = None

    def points(self, targets: Coordinates, now_s: float) -> list[tuple[float, Coordinates]]:
        """Each with its time from the start."""
        if not self._duration_s:
            return [(0.0, targets)]
        began_s, start, end = self._last or (now_s, targets, targets)
        present = start + (end - start) * min((now_s - began_s) / self._duration_s, 1.0)
        self._last = now_s, present, targets
        return [(0.0, present), (self._duration_s, targets)]
