"""Compares where an arm's tool goes with where it is sent."""

import numpy as np

from movie_ros.robots.history import History
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.response import LAGS_S, MIN_SHARE, STEP_S, Response

COMMAND_LIFE_S = 0.2
STILL_M = 0.0003
UNSEEN_M = 0.005
WINDOW_S = 0.5
PLACES_PER_WINDOW = 16
DUE_M = 0.02
STRAY_M = 0.015  # how far the tool may be off its commanded path, for lag and noise
STRAY_SHARE = 0.25  # and this much more for each metre of that path
OVERSPEED = 1.3  # of the commanded speed: a controller overshoots as it catches up
MAX_GAP_S = 0.15  # between two states, for the fit
NOT_MOVING = (
    "The arm is commanded but not moving. Check that its controller is active, that nothing blocks it, "
    "and that its joint states are live."
)
NOT_AS_COMMANDED = (
    "The arm does not move as commanded. Check that nothing else drives it, that it is the arm.make, "
    "and that arm.frame_id is its base."
)


class Tracking:
    """The arm's lag is never known for sure, so there is a `fault` only when no lag explains the motion."""

    def __init__(self, lag_s: float, max_boost: float, timeout_s: float, tick_s: float) -> None:
        self._stated_lag_s = lag_s
        self._max_boost = max_boost
        self._tick_s = tick_s
        self._still_limit_s = timeout_s - tick_s
        self._window_s = max(WINDOW_S, 2 * timeout_s)
        self._lags_s = LAGS_S * max(timeout_s / LAGS_S[-1], 1)
        kept_s = self._window_s + self._lags_s[-1]
        self._places_m = History(kept_s, 3)
        # The sums of all commands: as the limits left them, as they were sent, and the length of the path.
        self._wanted_m = History(kept_s, 3)
        self._sent_m = History(kept_s, 3)
        self._path_m = History(kept_s, 1)
        self._wanted_m_s = self._sent_m_s = np.zeros(3)
        self._still_at_m = np.full(3, np.inf)
        self._still_since_s = self._begun_s = self._slowed_s = -np.inf
        self.response = Response(max_boost)
        self.fault: str | None = None
        self.velocity_m_s: Coordinates | None = None  # between the last two states
        self.measured_during_s = -np.inf, -np.inf

    def begin(self) -> None:
        """The robot's controller may have been changed since it was last enabled, so it is measured anew."""
        self._begun_s = self._still_since_s = self.measured_during_s[1]
        self.response = Response(self._max_boost)
        self.fault = None

    def note_command(self, wanted_m_s: Coordinates, sent_m_s: Coordinates) -> None:
        """It holds from the last call of `observe`."""
        self._wanted_m_s = wanted_m_s
        self._sent_m_s = sent_m_s

    def observe(self, place_m: Coordinates, measured_s: float, now_s: float, *, slowed: bool) -> None:
        self._sum_commands(now_s)
        previous_s = self.measured_during_s[1]
        elapsed_s = measured_s - previous_s
        if elapsed_s < self._tick_s / 2:
            return
        first = not len(self._places_m.times_s)
        self._places_m.add(measured_s, place_m)
        self.measured_during_s = (measured_s if first else previous_s), measured_s
        self.velocity_m_s = None if first else self._places_m.change(previous_s, measured_s) / elapsed_s
        if np.linalg.norm(place_m - self._still_at_m) > STILL_M:
            self._still_at_m = place_m
            self._still_since_s = measured_s
        if slowed or elapsed_s > MAX_GAP_S:
            self._slowed_s = measured_s
        # A controller that slows down on purpose must not be answered with more speed.
        if measured_s - self._slowed_s > LAGS_S[-1] and self._still_since_s > measured_s - STEP_S / 2:
            sent_m = self._sent_m.change(measured_s - STEP_S - LAGS_S, measured_s - LAGS_S)
            self.response.add(self._places_m.change(measured_s - STEP_S, measured_s), sent_m, elapsed_s)
        self.fault = self._judge(measured_s)

    def ahead_m(self) -> Coordinates:
        """How much further the commands already sent will carry the tool than it has been seen to go."""
        lag_s = max(self._stated_lag_s, self.response.lag_s or 0.0)
        seen_m = self._places_m.change(self._still_since_s, np.inf)
        return self._wanted_m.change(self._still_since_s - lag_s, np.inf) - seen_m

    def recent_velocity_m_s(self) -> Coordinates:
        """Less noisy than `velocity_m_s`."""
        end_s = self.measured_during_s[1]
        return self._places_m.change(end_s - STEP_S, end_s) / STEP_S

    def _sum_commands(self, now_s: float) -> None:
        rates = self._wanted_m_s, self._sent_m_s, np.linalg.norm(self._wanted_m_s, axis=0, keepdims=True)
        for total, rate in zip((self._wanted_m, self._sent_m, self._path_m), rates, strict=True):
            if len(total.times_s):
                total.add(now_s, total.values[-1] + rate * min(now_s - total.times_s[-1], COMMAND_LIFE_S))
            else:
                total.add(now_s, np.zeros_like(rate))

    def _judge(self, end_s: float) -> str | None:
        if end_s - self._still_since_s > self._still_limit_s:
            unseen_m = self._wanted_m.change(self._still_since_s - self._lags_s, end_s - self._lags_s)
            if np.linalg.norm(unseen_m, axis=1).min() > UNSEEN_M:
                return NOT_MOVING
        start_s = max(end_s - self._window_s, self._begun_s)
        moved_m = self._places_m.change(start_s, end_s)
        due_m = self._wanted_m.change(start_s - self._lags_s, end_s - self._lags_s)
        due_lengths_m = np.linalg.norm(due_m, axis=1)
        shares = due_m @ moved_m / np.maximum(due_lengths_m**2, 1e-18)
        if due_lengths_m.min() > DUE_M and shares.max() < MIN_SHARE and not self._went_out_and_back(start_s, end_s):
            return NOT_MOVING if np.linalg.norm(moved_m) < MIN_SHARE * due_lengths_m.max() else NOT_AS_COMMANDED
        stray_m = np.linalg.norm(moved_m - shares.clip(0, OVERSPEED)[:, None] * due_m, axis=1).min()
        path_m = self._path_m.change(start_s - self._lags_s, end_s - self._lags_s).max()
        return NOT_AS_COMMANDED if stray_m > STRAY_M + STRAY_SHARE * path_m else None

    def _went_out_and_back(self, start_s: float, end_s: float) -> bool:
        """As it was told to. It then shows no travel, and what seems due is only the difference of its two ways."""
        times_s = np.linspace(start_s, end_s, PLACES_PER_WINDOW)
        aways_m = (np.linalg.norm(way.change(start_s, times_s), axis=1) for way in (self._places_m, self._wanted_m))
        return all(away_m.max() - away_m[-1] > DUE_M for away_m in aways_m)
