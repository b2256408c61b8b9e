"""The further rules for an arm whose URDF is known: its tool may turn, and its joints stay within their limits."""

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, suggestion
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.robots.arm import GRIPPER, PLACE_GAIN_PER_S, TOOL_CHANNELS, TURNING, ArmMotion
from movie_ros.robots.chain import TURN_CHANNELS, Chain, joint_rates, rotation_vector_rad
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter, shortened
from movie_ros.robots.settings import DEFAULT_TIMEOUT_S, ArmSettings
from movie_ros.robots.tracking import Tracking
from movie_ros.view.spatial.pinhole import rotation_of

LEVER_M = 0.15  # a turn is judged as the travel of a point this far from its axis
AT_HOME_RAD = 0.02
OUTSIDE_RAD = 0.15
JOINT_BRAKING_PER_S2 = 4.0
JOINT_APPROACH_S = 0.25  # a joint nears its limit no faster than this, so that an unknown lag cannot carry it past
HELD_BELOW = 0.2  # of the wanted speed


def require_described_model(chain: Chain, observation: ObservationSpec) -> None:
    for name in observation.state_names:
        if name not in (*TOOL_CHANNELS, *TURN_CHANNELS, *chain.joint_names):
            raise ConfigError(
                f"The model reads {name}, and this arm's joints are {', '.join(chain.joint_names)}."
                + suggestion(name, chain.joint_names)
            )


def _turn_rad(channels: Channels) -> Coordinates:
    return np.array([channels[name] for name in TURN_CHANNELS])


def _turn_between_rad(start_rad: Coordinates, end_rad: Coordinates) -> Coordinates:
    """In the base frame."""
    return rotation_vector_rad(rotation_of(end_rad) @ rotation_of(start_rad).T)


class DescribedArmMotion(ArmMotion):
    """Without a home orientation, the tool keeps the one that it was enabled with."""

    def __init__(
        self,
        settings: ArmSettings,
        action: ActionSpec,
        tick_s: float,
        chain: Chain,
        timeout_s: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        self._chain = chain
        furthest_rad = settings.max_turn_rad if settings.home_rpy_rad else 2 * np.pi
        high_rad = (furthest_rad,) * 3
        self._turn_limits = Limits(
            settings.turn_rad_s, settings.turn_rad_s2, (-furthest_rad,) * 3, high_rad, furthest_rad
        )
        self._turning = Tracking(settings.lag_s, settings.max_boost, timeout_s, tick_s)
        self._seen_rad: Coordinates | None = None
        self._turned_rad = np.zeros(3)  # the sum of all turning, which compares with the sum of the commands
        self._anchor_rad = np.zeros(3)
        self._held_by: str | None = None
        super().__init__(settings, action, tick_s, timeout_s)
        self._untold_turns = np.array([place not in self._places for place in range(TURNING.start, TURNING.stop)])

    @property
    def warning(self) -> str | None:
        if self._held_by:
            return f"{self._held_by} holds the arm back: it is near its limit, or the arm is near a singularity."
        return super().warning

    @property
    def fault(self) -> str | None:
        return super().fault or self._turning.fault

    def observe(self, reading: Reading, now_s: float) -> None:
        super().observe(reading, now_s)
        turn_rad = _turn_rad(reading.channels)
        if self._seen_rad is not None:
            self._turned_rad = self._turned_rad + _turn_between_rad(self._seen_rad, turn_rad)
        self._seen_rad = turn_rad
        self._turning.observe(LEVER_M * self._turned_rad, reading.at_s, now_s, slowed=reading.slowed)

    def hazard(self, channels: Channels) -> str | None:
        turn_rad = float(np.linalg.norm(_turn_rad(channels)))
        if turn_rad > self._turn_limits.reach_m + OUTSIDE_RAD:
            return f"The tool is turned {turn_rad:.2f} rad from arm.home_rpy_rad, past arm.max_turn_rad. Jog it back."
        return super().hazard(channels)

    def begin(self, channels: Channels) -> None:
        self._anchor_rad = _turn_rad(channels)
        self._turning.begin()
        super().begin(channels)

    def goal_of(self, action: Vector, channels: Channels) -> Coordinates:
        self._anchor_rad = np.where(self._untold_turns, self._anchor_rad, _turn_rad(channels))
        return super().goal_of(action, channels)

    def homeward(self, channels: Channels) -> Coordinates | None:
        if self._settings.home_rpy_rad:
            self._anchor_rad = np.zeros(3)
        if (goal := super().homeward(channels)) is not None:
            return goal
        goal = self._toward(self._anchor_m, channels)
        jacobian = self._chain.jacobian(self._chain.positions(channels))
        possible_rad_s = jacobian[3:] @ joint_rates(jacobian, np.append(np.zeros(3), goal[TURNING]))
        return None if np.linalg.norm(possible_rad_s) < PLACE_GAIN_PER_S * AT_HOME_RAD else goal

    def limited(self, goal: Coordinates | None, channels: Channels, *, slowly: bool) -> Coordinates:
        if goal is None and self._can_halt():
            return self.halted()
        settings = self._settings
        opening = super().limited(goal, channels, slowly=slowly)[GRIPPER]
        fastest_rad_s = settings.turn_rad_s * (min(settings.slow_m_s / settings.speed_m_s, 1) if slowly else 1)
        wanted_rad_s = None if goal is None else shortened(goal[TURNING], fastest_rad_s)
        ahead_rad = _turn_rad(channels) + self._turning.ahead_m() / LEVER_M
        turn_rad_s = self._turn_limiter.limit(wanted_rad_s, ahead_rad)
        twist = self._within_joint_limits(np.append(self._velocity_m_s, turn_rad_s), channels)
        self._velocity_m_s = self._limiter.velocity_m_s = twist[:3]
        self._turn_rad_s = self._turn_limiter.velocity_m_s = twist[3:]
        return np.insert(self._boost * twist, GRIPPER, opening)

    def halted(self) -> Coordinates:
        self._turn_limiter = VelocityLimiter(self._turn_limits, self._tick_s)
        self._turn_rad_s = np.zeros(3)
        self._rates_per_s = np.zeros(len(self._chain.joint_names))
        self._held_by = None
        return np.append(super().halted(), self._turn_rad_s)

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        if command is None:
            self._turning.note_command(np.zeros(3), np.zeros(3))
        else:
            self._turning.note_command(LEVER_M * self._turn_rad_s, LEVER_M * command[TURNING])
        return super().applied(command, channels)

    @property
    def _boost(self) -> float:
        """Servo gives the same share of any twist, so whichever motion has shown that share sets it."""
        if self._settings.driver == "servo" and self.tracking.response.gain is None:
            return self._turning.response.boost
        return super()._boost

    def _can_halt(self) -> bool:
        turn_rad_s = float(np.linalg.norm(self._turn_rad_s))
        return super()._can_halt() and turn_rad_s <= self._settings.turn_rad_s2 * self._tick_s

    def _out_of_range(self, channels: Channels) -> str | None:
        return self._chain.out_of_range(channels)

    def _measured(self, channels: Channels) -> Coordinates:
        lever_m_s = self._turning.velocity_m_s
        return np.append(super()._measured(channels), np.full(3, np.nan) if lever_m_s is None else lever_m_s / LEVER_M)

    def _toward(self, target_m: Coordinates, channels: Channels) -> Coordinates:
        turn_rad_s = PLACE_GAIN_PER_S * _turn_between_rad(_turn_rad(channels), self._anchor_rad)
        return np.append(super()._toward(target_m, channels), turn_rad_s)

    def _within_joint_limits(self, twist: Coordinates, channels: Channels) -> Coordinates:
        """What the joints can give of `twist`. It is slowed as a whole, so that the tool keeps its course."""
        chain = self._chain
        positions = chain.positions(channels)
        jacobian = chain.jacobian(positions)
        rates_per_s = joint_rates(jacobian, twist)
        ahead = positions + self._rates_per_s * self._settings.lag_s
        room = (np.where(rates_per_s > 0, chain.high - ahead, ahead - chain.low) - chain.margins).clip(0)
        allowed_per_s = np.minimum(np.sqrt(2 * JOINT_BRAKING_PER_S2 * room), room / JOINT_APPROACH_S)
        asked_per_s = np.abs(rates_per_s)
        shares = np.minimum(allowed_per_s, chain.speeds_per_s) / np.maximum(asked_per_s, 1e-9)
        shares[asked_per_s < 1e-6] = 1.0  # rounding must not let a joint that rests at its limit hold the others
        share = min(float(shares.min()), 1.0)
        self._held_by = chain.joint_names[int(shares.argmin())] if share < HELD_BELOW else None
        self._rates_per_s = share * rates_per_s
        return np.asarray(jacobian @ self._rates_per_s)
