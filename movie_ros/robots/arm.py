"""The rules for an arm that is driven by its tool's velocity."""

from collections import deque

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.driver import Channels
from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter, shortened
from movie_ros.robots.settings import ArmSettings

# A command is these four numbers. The gripper is 0 when closed and 1 when open; NaN leaves it as it is.
AXES = {"tcp_vx": "m/s", "tcp_vy": "m/s", "tcp_vz": "m/s", "gripper": "1"}
SENSED = {**dict.fromkeys(("tcp_x", "tcp_y", "tcp_z"), "m"), **dict.fromkeys(JOINT_NAMES, "rad"), "gripper": "1"}
PLACE_GAIN_PER_S = 3.0
AT_HOME_M, OUTSIDE_M = 0.003, 0.02
UNTOLD_SPEED_M_S = 0.02  # on an axis that the model lacks
WINDOW_S, DISAGREEMENT_M, DISAGREEMENT_SHARE = 0.3, 0.005, 0.4


def _place_m(channels: Channels) -> Coordinates:
    return np.array([channels[f"tcp_{axis}"] for axis in "xyz"])


def require_arm_model(settings: ArmSettings, observation: ObservationSpec, action: ActionSpec) -> None:
    for channels, known in ((action.axes, AXES), (observation.state, SENSED)):
        offered = {name: unit for name, unit in known.items() if name != "gripper" or settings.gripper}
        for channel in channels:
            if offered.get(channel.name) != channel.unit:
                raise ConfigError(
                    f"The model has {channel.name} ({channel.unit}), and this arm has "
                    f"{', '.join(f'{name} ({unit})' for name, unit in offered.items())}. "
                    "Set arm.gripper for a gripper, or use a `joints` section for position targets."
                )


class ArmMotion:
    def __init__(self, settings: ArmSettings, action: ActionSpec, tick_s: float) -> None:
        self._settings, self._action, self._tick_s, self.lag_s = settings, action, tick_s, settings.lag_s
        self._places = [list(AXES).index(axis.name) for axis in action.axes]
        self._untold = np.array([place not in self._places for place in range(3)])
        self._limits = Limits(
            settings.speed_m_s, settings.acceleration_m_s2, settings.low_m, settings.high_m, settings.reach_m
        )
        window_ticks = round(WINDOW_S / tick_s)
        self._seen_m: deque[Coordinates] = deque(maxlen=window_ticks + 1)
        self._sent_m_s = deque([np.zeros(3)] * (window_ticks + round(settings.lag_s / tick_s)))
        self._anchor_m, self._probe_rad = np.array(settings.home_m), 0.0
        self._gripper = np.nan
        self._velocity_m_s: Coordinates
        self.warning: str | None = None
        self.halted()

    def hazard(self, channels: Channels) -> str | None:
        settings, place_m = self._settings, _place_m(channels)
        beyond_m = max(
            *(settings.low_m - place_m), *(place_m - settings.high_m), np.linalg.norm(place_m) - settings.reach_m
        )
        if beyond_m > OUTSIDE_M:
            return (
                f"The tool is {beyond_m:.3f} m outside the workspace, at {place_m.round(3).tolist()}. Jog it back in."
            )
        return None

    def begin(self, channels: Channels) -> None:
        self._anchor_m = _place_m(channels)
        self.halted()

    def goal_of(self, action: Vector, channels: Channels) -> Coordinates:
        """Axes that the model lacks are kept where they were, since a velocity of zero drifts."""
        self._anchor_m = np.where(self._untold, self._anchor_m, _place_m(channels))
        goal = self._toward(self._anchor_m, channels)
        goal[self._places] = self._action.in_units(action)
        return goal

    def homeward(self, channels: Channels) -> Coordinates | None:
        self._anchor_m = np.array(self._settings.home_m)
        arrived = np.linalg.norm(self._anchor_m - _place_m(channels)) < AT_HOME_M
        return None if arrived else self._toward(self._anchor_m, channels)

    def probing(self, channels: Channels) -> Coordinates | None:
        """A level circle about where the task stopped."""
        radius_m, speed_m_s = self._settings.probe_radius_m, min(self._settings.slow_m_s, self._settings.speed_m_s)
        if not radius_m:
            return None
        self._probe_rad += speed_m_s / radius_m * self._tick_s
        cos, sin = np.cos(self._probe_rad), np.sin(self._probe_rad)
        goal = self._toward(self._anchor_m + radius_m * np.array([cos, sin, 0]), channels)
        goal[:2] += -speed_m_s * sin, speed_m_s * cos
        return goal

    def limited(self, goal: Coordinates | None, channels: Channels, *, slowly: bool) -> Coordinates:
        settings = self._settings
        if goal is None and np.linalg.norm(self._velocity_m_s) <= settings.acceleration_m_s2 * self._tick_s:
            return self.halted()  # exactly zero, even just past a boundary
        wanted_m_s = None if goal is None else shortened(goal[:3], settings.slow_m_s) if slowly else goal[:3]
        # Commands already sent will carry the tool this much further.
        ahead_m = self._tick_s * sum(list(self._sent_m_s)[round(WINDOW_S / self._tick_s) :], np.zeros(3))
        self._velocity_m_s = self._limiter.limit(wanted_m_s, _place_m(channels) + ahead_m)
        return np.append(self._velocity_m_s, np.nan if goal is None else goal[3].clip(0, 1))

    def halted(self) -> Coordinates:
        self._limiter, self._velocity_m_s = VelocityLimiter(self._limits, self._tick_s), np.zeros(3)
        return np.append(self._velocity_m_s, np.nan)

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        velocity_m_s = np.zeros(3) if command is None else command[:3]
        if command is not None and np.isfinite(command[3]):
            self._gripper = command[3]
        gripper = self._gripper if np.isfinite(self._gripper) else channels.get("gripper", 0.0)
        obeys = self._obeys(velocity_m_s, _place_m(channels))
        if not obeys or np.abs(velocity_m_s * self._untold).max() > UNTOLD_SPEED_M_S:
            return None
        return self._action.scaled(np.append(velocity_m_s, gripper)[self._places])

    def _obeys(self, velocity_m_s: Coordinates, place_m: Coordinates) -> bool:
        """Whether the tool has lately gone where the commands of one lag earlier sent it."""
        self._seen_m.append(place_m)
        due_m = self._tick_s * np.array(self._sent_m_s)[: round(WINDOW_S / self._tick_s)]
        self._sent_m_s.rotate(-1)
        self._sent_m_s[-1] = velocity_m_s
        moved_m, path_m = place_m - self._seen_m[0], np.linalg.norm(due_m, axis=1).sum()
        obeys = bool(np.linalg.norm(moved_m - due_m.sum(0)) < DISAGREEMENT_M + DISAGREEMENT_SHARE * path_m)
        self.warning = None
        if not obeys and np.linalg.norm(moved_m) < DISAGREEMENT_M / 2:
            self.warning = "The arm is commanded but not moving. Check that its controller is active."
        elif not obeys:
            self.warning = "The arm does not move as commanded, so adaptation skips these steps. Check arm.lag_s."
        return obeys

    def _toward(self, target_m: Coordinates, channels: Channels) -> Coordinates:
        return np.append(PLACE_GAIN_PER_S * (target_m - _place_m(channels)), np.nan)
