"""The rules for a hand, or any robot that takes joint position targets."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError
from movie_ros.core.specs import ActionSpec
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.joint_tracking import JointTracking
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import DEFAULT_TIMEOUT_S, JointSettings
from movie_ros.robots.shadow import joint_map

OUTSIDE = 0.3  # past a joint's range, in its units: the map must be wrong


def require_joint_model(settings: JointSettings, action: ActionSpec) -> None:
    if action.stop != "hold":
        raise ConfigError("The model commands velocities, and `joints` takes positions. Use an `arm` section.")
    joints = joint_map(settings)
    if missing := [axis.name for axis in action.axes if axis.name not in joints]:
        raise ConfigError(f"The model moves {', '.join(missing)}. Add each to joints.map, with its own controller.")
    names = [joints[axis.name].name for axis in action.axes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"joints.map drives {twice[0]} from two of the model's joints. Keep one.")


def home_positions(settings: JointSettings, action: ActionSpec) -> Coordinates:
    """One for each of the model's axes, in its unit."""
    joints = [joint_map(settings)[axis.name] for axis in action.axes]
    return np.array([0.0 if one.home is None else one.sign * (one.home - one.offset) for one in joints])


class JointMotion:
    """It works in the model's joints. A stop holds the last target, since a zero action is the middle of each range."""

    def __init__(
        self, settings: JointSettings, action: ActionSpec, tick_s: float, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        self._settings = settings
        self._action = action
        self._tick_s = tick_s
        joints = [joint_map(settings)[axis.name] for axis in action.axes]
        ends = np.array([[one.sign * (end - one.offset) for end in (one.low, one.high)] for one in joints])
        self._low = ends.min(1)
        self._high = ends.max(1)
        self._home = home_positions(settings, action).clip(self._low, self._high)
        self._speeds_per_s = np.array([one.speed_per_s or settings.speed_per_s for one in joints])
        self._targets: Coordinates = self._home
        self._velocities_per_s = np.zeros(action.size)
        self._tracking = JointTracking([one.topic for one in joints], self._high - self._low, timeout_s)
        self.warning: str | None = None
        self.applied_during_s = -np.inf, -np.inf

    @property
    def fault(self) -> str | None:
        return self._tracking.fault

    def observe(self, reading: Reading, now_s: float) -> None:
        self._tracking.observe(self._positions(reading.channels), self._targets, reading.at_s)
        self.applied_during_s = now_s, now_s

    def hazard(self, channels: Channels) -> str | None:
        positions = self._positions(channels)
        beyond = np.maximum(self._low - positions, positions - self._high)
        if beyond.max() > OUTSIDE:
            name = self._action.axes[beyond.argmax()].name
            return f"{name} is {beyond.max():.2f} outside its range. Check its sign and offset in joints.map."
        return None

    def begin(self, channels: Channels) -> None:
        self._targets = self._positions(channels)
        self._tracking.begin(self._targets)
        self.halted()

    def goal_of(self, action: Vector, channels: Channels) -> Coordinates:
        return self._action.in_units(action)

    def homeward(self, channels: Channels) -> Coordinates | None:
        return None if np.allclose(self._targets, self._home, atol=1e-3) else self._home

    def probing(self, channels: Channels) -> None:
        """No small motion is safe for a hand that may hold something."""

    def limited(self, goal: Coordinates | None, channels: Channels, *, slowly: bool) -> Coordinates:
        if goal is None:
            return self.halted()
        change_per_s = self._settings.acceleration_per_s2 * self._tick_s
        errors = goal.clip(self._low, self._high) - self._targets
        speeds_per_s = self._speeds_per_s.clip(max=self._settings.slow_per_s) if slowly else self._speeds_per_s
        # The fastest that it can go for this tick and still stop at the goal.
        stoppable_per_s = np.sqrt(change_per_s**2 + 2 * change_per_s * abs(errors) / self._tick_s) - change_per_s
        wanted_per_s = np.sign(errors) * np.minimum(speeds_per_s, stoppable_per_s)
        self._velocities_per_s += (wanted_per_s - self._velocities_per_s).clip(-change_per_s, change_per_s)
        # One that starts outside its range comes in at the capped speed.
        low = np.minimum(self._low, self._targets)
        high = np.maximum(self._high, self._targets)
        self._targets = (self._targets + self._velocities_per_s * self._tick_s).clip(low, high)
        return self._targets

    def halted(self) -> Coordinates:
        self._velocities_per_s = np.zeros(self._action.size)
        return self._targets

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        """The targets, since a finger that a grasp stops short is still pushed towards its own."""
        return None if command is None or self._tracking.in_doubt else self._action.scaled(command)

    def _positions(self, channels: Channels) -> Coordinates:
        return np.array([channels[axis.name] for axis in self._action.axes])
