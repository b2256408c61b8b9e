"""The rules for an arm that is driven by its tool's velocity."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.kinematics import JOINT_NAMES, out_of_range
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter, shortened
from movie_ros.robots.settings import DEFAULT_TIMEOUT_S, ArmSettings
from movie_ros.robots.tracking import Tracking

# A command is these four numbers. The gripper is 0 when closed and 1 when open; NaN leaves it as it is.
AXES = {"tcp_vx": "m/s", "tcp_vy": "m/s", "tcp_vz": "m/s", "gripper": "1"}
SENSED = {**dict.fromkeys(("tcp_x", "tcp_y", "tcp_z"), "m"), **dict.fromkeys(JOINT_NAMES, "rad"), "gripper": "1"}
PLACE_GAIN_PER_S = 3.0
AT_HOME_M = 0.003
OUTSIDE_M = 0.02
UNTOLD_SPEED_M_S = 0.02  # on an axis that the model lacks
SLOW_SHARE = 0.6  # of the commanded speed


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
    def __init__(
        self, settings: ArmSettings, action: ActionSpec, tick_s: float, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        self._settings = settings
        self._action = action
        self._tick_s = tick_s
        self._places = [list(AXES).index(axis.name) for axis in action.axes]
        self._untold = np.array([place not in self._places for place in range(3)])
        self._limits = Limits(
            settings.speed_m_s, settings.acceleration_m_s2, settings.low_m, settings.high_m, settings.reach_m
        )
        max_boost = settings.max_boost if settings.driver == "servo" else 1.0
        self.tracking = Tracking(settings.lag_s, max_boost, timeout_s, tick_s)
        self._anchor_m = np.array(settings.home_m)
        self._probe_rad = 0.0
        self._gripper = np.nan
        self._velocity_m_s: Coordinates
        self.halted()

    @property
    def warning(self) -> str | None:
        response = self.tracking.response
        at_limit = self._settings.driver != "servo" or response.boost >= self._settings.max_boost
        if at_limit and response.gain and response.gain * response.boost < SLOW_SHARE:
            return "The arm moves far slower than commanded. Check its controller's limits and its joint states' rate."
        return None

    @property
    def fault(self) -> str | None:
        return self.tracking.fault

    @property
    def applied_during_s(self) -> tuple[float, float]:
        return self.tracking.measured_during_s

    def observe(self, reading: Reading, now_s: float) -> None:
        self.tracking.observe(_place_m(reading.channels), reading.at_s, now_s, slowed=reading.slowed)

    def hazard(self, channels: Channels) -> str | None:
        settings = self._settings
        place_m = _place_m(channels)
        if joint := out_of_range(channels):
            return (
                f"{joint} is at {channels[joint]:.2f} rad, where no xArm7's can be. "
                "Only that arm's kinematics are known: check arm.make and arm.joint_prefix."
            )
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
        self.tracking.begin()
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
        radius_m = self._settings.probe_radius_m
        speed_m_s = min(self._settings.slow_m_s, self._settings.speed_m_s)
        if not radius_m:
            return None
        self._probe_rad += speed_m_s / radius_m * self._tick_s
        cos = np.cos(self._probe_rad)
        sin = np.sin(self._probe_rad)
        goal = self._toward(self._anchor_m + radius_m * np.array([cos, sin, 0]), channels)
        goal[:2] += -speed_m_s * sin, speed_m_s * cos
        return goal

    def limited(self, goal: Coordinates | None, channels: Channels, *, slowly: bool) -> Coordinates:
        settings = self._settings
        if goal is None and np.linalg.norm(self._velocity_m_s) <= settings.acceleration_m_s2 * self._tick_s:
            return self.halted()  # exactly zero, even just past a boundary
        wanted_m_s = None if goal is None else shortened(goal[:3], settings.slow_m_s) if slowly else goal[:3]
        self._velocity_m_s = self._limiter.limit(wanted_m_s, _place_m(channels) + self.tracking.ahead_m())
        sent_m_s = self.tracking.response.boost * self._velocity_m_s
        return np.append(sent_m_s, np.nan if goal is None else goal[3].clip(0, 1))

    def halted(self) -> Coordinates:
        self._limiter = VelocityLimiter(self._limits, self._tick_s)
        self._velocity_m_s = np.zeros(3)
        return np.append(self._velocity_m_s, np.nan)

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        """The motion that was measured, since a controller may give less than it is asked for, and later."""
        tracking = self.tracking
        if command is None:
            tracking.note_command(np.zeros(3), np.zeros(3))
        else:
            tracking.note_command(self._velocity_m_s, command[:3])
            self._gripper = command[3] if np.isfinite(command[3]) else self._gripper
        untold_m_s = np.abs(tracking.recent_velocity_m_s() * self._untold).max()
        if tracking.velocity_m_s is None or tracking.fault or untold_m_s > UNTOLD_SPEED_M_S:
            return None
        gripper = self._gripper if np.isfinite(self._gripper) else channels.get("gripper", np.nan)
        measured = np.append(tracking.velocity_m_s, gripper)[self._places]
        return self._action.scaled(measured) if np.isfinite(measured).all() else None

    def _toward(self, target_m: Coordinates, channels: Channels) -> Coordinates:
        return np.append(PLACE_GAIN_PER_S * (target_m - _place_m(channels)), np.nan)
