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
    """`vector`, scaled down if need be so that its length is at most `max_norm`."""
    return vector * (max_norm / max(float(np.linalg.norm(vector)), max_norm))


class VelocityLimiter:
    def __init__(self, limits: Limits, period_s: float) -> None:
        self._limits = limits
        self._period_s = period_s
        self.velocity_m_s = np.zeros(len(limits.low_m))
        self.zones_m = np.zeros((0, 3))  # to keep out of: x, y and radius

    def limit(self, wanted_m_s: Coordinates | None, position_m: Coordinates) -> Coordinates:
        """The velocity to hold for the next period. `None` or a non-finite command brakes."""
        limits = self._limits
        if wanted_m_s is None or not np.isfinite(wanted_m_s).all():
            wanted_m_s = np.zeros_like(self.velocity_m_s)
        # Braking for a boundary has first call on the acceleration; the command gets what is left.
        braked_m_s = self._inside(self.velocity_m_s, position_m)
        spare_m_s = limits.acceleration_m_s2 * self._period_s - float(np.linalg.norm(braked_m_s - self.velocity_m_s))
        wanted_m_s = self._inside(shortened(wanted_m_s, limits.speed_m_s), position_m)
        self.velocity_m_s = braked_m_s + shortened(wanted_m_s - braked_m_s, max(spare_m_s, 1e-12))
        return self.velocity_m_s

    def _inside(self, velocity_m_s: Coordinates, position_m: Coordinates) -> Coordinates:
        """`velocity_m_s`, less whatever could not be stopped within the workspace."""
        limits = self._limits
        radius_m = np.array([np.linalg.norm(position_m)])
        outward = position_m / np.maximum(radius_m, 1e-9)
        excess_m_s = np.maximum(velocity_m_s @ outward - self._stoppable_m_s(limits.reach_m - radius_m), 0)
        lowest_m_s = -self._stoppable_m_s(position_m - limits.low_m)
        highest_m_s = self._stoppable_m_s(limits.high_m - position_m)
        boxed_m_s = np.clip(velocity_m_s - excess_m_s * outward, lowest_m_s, highest_m_s)
        return self._outside_zones(shortened(boxed_m_s, limits.speed_m_s), position_m)

    def _outside_zones(self, velocity_m_s: Coordinates, position_m: Coordinates) -> Coordinates:
        """Slowed as a whole: a zone stands for an obstacle, beside which the tool must not be sent off its course."""
        for *centre_m, radius_m in self.zones_m:
            inward_m = centre_m - position_m[:2]
            distance_m = np.linalg.norm(inward_m, axis=0, keepdims=True)
            inward_m_s = float(velocity_m_s[:2] @ inward_m) / max(distance_m.item(), 1e-9)
            allowed_m_s = max(self._stoppable_m_s(distance_m - radius_m).item(), 0.0)
            if inward_m_s > allowed_m_s:
                velocity_m_s = velocity_m_s * (allowed_m_s / inward_m_s)
        return velocity_m_s

    def _stoppable_m_s(self, room_m: Coordinates) -> Coordinates:
        """The speed that one more period and then braking cover `room_m` with. Negative past the boundary."""
        # Half the cap, because two boundaries may need braking at once.
        braking_m_s2 = self._limits.acceleration_m_s2 / 2
        lead_m_s = braking_m_s2 * self._period_s
        return np.sqrt(lead_m_s**2 + np.maximum(2 * braking_m_s2 * room_m, -(lead_m_s**2))) - lead_m_s
