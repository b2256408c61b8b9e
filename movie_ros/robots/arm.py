"""The rules for an arm that is driven by its tool's velocity."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.chain import TURN_CHANNELS
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.keep_out import NO_ZONES, skirting
from movie_ros.robots.kinematics import JOINT_NAMES, out_of_range
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter, shortened
from movie_ros.robots.settings import DEFAULT_TIMEOUT_S, ArmSettings
from movie_ros.robots.tracking import Tracking

# A command is these four numbers and, if the arm's URDF is known, the three after them.
# The gripper is 0 when closed and 1 when open; NaN leaves it as it is.
AXES = {"tcp_vx": "m/s", "tcp_vy": "m/s", "tcp_vz": "m/s", "gripper": "1"}
TURN_AXES = {"tcp_wx": "rad/s", "tcp_wy": "rad/s", "tcp_wz": "rad/s"}
GRIPPER = 3
TURNING = slice(4, 7)
TOOL_CHANNELS = {"tcp_x": "m", "tcp_y": "m", "tcp_z": "m", "gripper": "1"}
PLACE_GAIN_PER_S = 3.0
OPEN_FROM = 0.85  # of the gripper's stroke: it is sent no change of under a tenth
AT_HOME_M = 0.003
OUTSIDE_M = 0.02
UNTOLD_SPEED_M_S = 0.02  # on an axis that the model lacks
SLOW_SHARE = 0.6  # of the commanded speed


def _place_m(channels: Channels) -> Coordinates:
    return np.array([channels[f"tcp_{axis}"] for axis in "xyz"])


def require_arm_model(settings: ArmSettings, observation: ObservationSpec, action: ActionSpec) -> None:
    """The joints of an arm that has a URDF are checked once that is read."""
    turns = [one.name for one in (*action.axes, *observation.state) if one.name in (*TURN_AXES, *TURN_CHANNELS)]
    if turns and not settings.home_rpy_rad:
        raise ConfigError(f"The model has {turns[0]}. To turn the tool, set arm.tool_link and arm.home_rpy_rad.")
    others = (
        {one.name: one.unit for one in observation.state} if settings.tool_link else dict.fromkeys(JOINT_NAMES, "rad")
    )
    axes = AXES | TURN_AXES if settings.home_rpy_rad else AXES
    for channels, known in ((action.axes, axes), (observation.state, others | TOOL_CHANNELS)):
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
        self._places = [[*AXES, *TURN_AXES].index(axis.name) for axis in action.axes]
        self._untold = np.array([place not in self._places for place in range(3)])
        self._limits = Limits(
            settings.speed_m_s, settings.acceleration_m_s2, settings.low_m, settings.high_m, settings.reach_m
        )
        max_boost = settings.max_boost if settings.driver == "servo" else 1.0
        self.tracking = Tracking(settings.lag_s, max_boost, timeout_s, tick_s)
        self._anchor_m = np.array(settings.home_m)
        self._probe_rad = 0.0
        self._zones_m = NO_ZONES
        self._gripper = np.nan
        self._velocity_m_s: Coordinates
        self.halted()

    @property
    def warning(self) -> str | None:
        response = self.tracking.response
        if response.gain and response.gain * response.boost < SLOW_SHARE and not response.boost_rising:
            return (
                "The arm moves far slower than commanded. Check its controller's limits and its joint states' rate, "
                "and that the controller has enough CPU time."
            )
        return None

    @property
    def fault(self) -> str | None:
        return self.tracking.fault

    @property
    def applied_during_s(self) -> tuple[float, float]:
        return self.tracking.measured_during_s

    def keep_out(self, zones_m: Coordinates) -> None:
        """(zones, 3): x, y and radius. A tool that is already inside one may only leave it."""
        self._zones_m = self._limiter.zones_m = zones_m

    def observe(self, reading: Reading, now_s: float) -> None:
        self.tracking.observe(_place_m(reading.channels), reading.at_s, now_s, slowed=reading.slowed)

    def hazard(self, channels: Channels) -> str | None:
        settings = self._settings
        place_m = _place_m(channels)
        if impossible := self._out_of_range(channels):
            return impossible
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
        arrived = float(np.linalg.norm(self._anchor_m - _place_m(channels))) < AT_HOME_M
        goal = self._toward(self._anchor_m, channels)
        goal[:3] = skirting(goal[:3], _place_m(channels), self._zones_m)
        if self._settings.home_opens_gripper:
            goal[GRIPPER] = 1.0
            arrived = arrived and channels.get("gripper", 1.0) > OPEN_FROM
        return None if arrived else goal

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
        if goal is None and self._can_halt():
            return self.halted()  # exactly zero, even just past a boundary
        wanted_m_s = None if goal is None else shortened(goal[:3], settings.slow_m_s) if slowly else goal[:3]
        self._velocity_m_s = self._limiter.limit(wanted_m_s, _place_m(channels) + self.tracking.ahead_m())
        sent_m_s = self._boost * self._velocity_m_s
        return np.append(sent_m_s, np.nan if goal is None else goal[GRIPPER].clip(0, 1))

    def halted(self) -> Coordinates:
        self._limiter = VelocityLimiter(self._limits, self._tick_s)
        self._limiter.zones_m = self._zones_m
        self._velocity_m_s = np.zeros(3)
        return np.append(self._velocity_m_s, np.nan)

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        """The motion that was measured, since a controller may give less than it is asked for, and later."""
        tracking = self.tracking
        if command is None:
            tracking.note_command(np.zeros(3), np.zeros(3))
        else:
            tracking.note_command(self._velocity_m_s, command[:3])
            self._gripper = command[GRIPPER] if np.isfinite(command[GRIPPER]) else self._gripper
        untold_m_s = np.abs(tracking.recent_velocity_m_s() * self._untold).max()
        if tracking.velocity_m_s is None or self.fault or untold_m_s > UNTOLD_SPEED_M_S:
            return None
        measured = self._measured(channels)[self._places]
        return self._action.scaled(measured) if np.isfinite(measured).all() else None

    @property
    def _boost(self) -> float:
        return self.tracking.response.boost

    def _can_halt(self) -> bool:
        return bool(np.linalg.norm(self._velocity_m_s) <= self._settings.acceleration_m_s2 * self._tick_s)

    def _out_of_range(self, channels: Channels) -> str | None:
        joint = out_of_range(channels)
        return joint and (
            f"{joint} is at {channels[joint]:.2f} rad, where no xArm7's can be. "
            "Check arm.make and arm.joint_prefix, or set arm.tool_link for another arm."
        )

    def _measured(self, channels: Channels) -> Coordinates:
        """Laid out as a command."""
        assert self.tracking.velocity_m_s is not None
        gripper = self._gripper if np.isfinite(self._gripper) else channels.get("gripper", np.nan)
        return np.append(self.tracking.velocity_m_s, gripper)

    def _toward(self, target_m: Coordinates, channels: Channels) -> Coordinates:
        return np.append(PLACE_GAIN_PER_S * (target_m - _place_m(channels)), np.nan)
