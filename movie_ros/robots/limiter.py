"""Caps on a Cartesian velocity command: speed, acceleration and workspace."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Coordinates = NDArray[np.float64]


@dataclass(frozen=True)
class Limits:
    speed_m_s: float
    acceleration_m_s2: float
    low_m: tuple[float, ...]
    high_m: tuple[float, ...]
    reach_m: float  # from the base: a nearly straight arm would need its elbow to race


def shortened(vector: Coordinates, max_norm: float) -> Coordinates:
    return vector * (max_norm / max(float(np.linalg.norm(vector)), max_norm))


class VelocityLimiter:
    def __init__(self, limits: Limits, period_s: float) -> None:
        self._limits = limits
        self._period_s = period_s
        self._velocity_m_s = np.zeros(len(limits.low_m))

    def limit(self, wanted_m_s: Coordinates | None, position_m: Coordinates) -> Coordinates:
        """The velocity to hold for the next period. `None` or a non-finite command brakes."""
        limits = self._limits
        if wanted_m_s is None or not np.isfinite(wanted_m_s).all():
            wanted_m_s = np.zeros_like(self._velocity_m_s)
        below_m = np.maximum(position_m - limits.low_m, 0)
        above_m = np.maximum(limits.high_m - position_m, 0)
        wanted_m_s = shortened(wanted_m_s, limits.speed_m_s)
        wanted_m_s = self._within_reach(wanted_m_s, position_m)
        wanted_m_s = np.clip(wanted_m_s, -self._stoppable_m_s(below_m), self._stoppable_m_s(above_m))
        change_m_s = shortened(wanted_m_s - self._velocity_m_s, limits.acceleration_m_s2 * self._period_s)
        # The wall wins over the acceleration cap in the rare case that they disagree.
        self._velocity_m_s = np.clip(
            self._velocity_m_s + change_m_s, -below_m / self._period_s, above_m / self._period_s
        )
        return self._velocity_m_s

    def _within_reach(self, wanted_m_s: Coordinates, position_m: Coordinates) -> Coordinates:
        radius_m = np.linalg.norm(position_m, keepdims=True)
        outward = position_m / np.maximum(radius_m, 1e-9)
        room_m = self._limits.reach_m - radius_m
        allowed_m_s = np.minimum(self._stoppable_m_s(np.maximum(room_m, 0)), room_m / self._period_s)
        excess_m_s = np.maximum(wanted_m_s @ outward - allowed_m_s, 0)
        return shortened(wanted_m_s - excess_m_s * outward, self._limits.speed_m_s)

    def _stoppable_m_s(self, room_m: Coordinates) -> Coordinates:
        """The speed that one more period and then braking cover `room_m` with."""
        # Half the cap, because the other axes may be using the rest.
        braking_m_s2 = self._limits.acceleration_m_s2 / 2
        lead_m_s = braking_m_s2 * self._period_s
        return np.sqrt(lead_m_s**2 + 2 * braking_m_s2 * room_m) - lead_m_s
