"""Keep-out zones: upright cylinders, each as x, y and radius in the arm's base frame, that the tool must not enter."""

from collections.abc import Sequence

import numpy as np

from movie_ros.core.errors import ConfigError
from movie_ros.core.names import MAX_ZONES
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import MAX_LENGTH_M

NO_ZONES = np.zeros((0, 3))
SKIRTED_WITHIN_M = 0.03


def zones_of(numbers: Sequence[float]) -> Coordinates:
    """(zones, 3). A radius of 0 is no zone, so that a list need never be empty."""
    if len(numbers) % 3 or len(numbers) > 3 * MAX_ZONES:
        raise ConfigError(f"Give x, y and radius for each of up to {MAX_ZONES} zones, not {len(numbers)} numbers.")
    zones_m = np.reshape(np.array(numbers, float), (-1, 3))
    if not (np.abs(zones_m) <= MAX_LENGTH_M).all() or (zones_m[:, 2] < 0).any():
        raise ConfigError(f"A zone is in metres, up to {MAX_LENGTH_M:g}, and its radius is not negative.")
    return np.asarray(zones_m[zones_m[:, 2] > 0])


def skirting(velocity_m_s: Coordinates, place_m: Coordinates, zones_m: Coordinates) -> Coordinates:
    """As fast, but along the rim of a zone that lies in the way."""
    for *centre_m, radius_m in zones_m:
        inward_m = centre_m - place_m[:2]
        distance_m = float(np.linalg.norm(inward_m))
        if 0 < distance_m < radius_m + SKIRTED_WITHIN_M and velocity_m_s[:2] @ inward_m > 0:
            along = np.array([-inward_m[1], inward_m[0]]) / distance_m
            speed_m_s = np.copysign(np.linalg.norm(velocity_m_s[:2]), velocity_m_s[:2] @ along)
            velocity_m_s = np.append(speed_m_s * along, velocity_m_s[2:])
    return velocity_m_s
