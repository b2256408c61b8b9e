"""What the safety layer asks of a robot's back end, and of the rules for its kind of motion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import DEFAULT_TIMEOUT_S

Channels = Mapping[str, float]


@dataclass(frozen=True)
class Reading:
    arrived_s: float  # on the monotonic clock
    channels: Channels  # by the model's names, all finite
    measured_s: float | None = None  # on the same clock, if the driver's stamps tell
    slowed: bool = False  # the robot's controller is holding back on purpose

    @property
    def at_s(self) -> float:
        return self.arrived_s if self.measured_s is None else self.measured_s


@dataclass(frozen=True)
class Duty:
    """What a driver is run for."""

    timeout_s: float = DEFAULT_TIMEOUT_S
    min_state_hz: float = 0.0
    state_names: tuple[str, ...] = ()  # that the model reads
    dry_run: bool = False  # then it must not even show as a publisher, or a running cell would fault

    @property
    def peers(self) -> tuple[str, ...]:
        """The ends of the names of the nodes that may command the robot beside this one."""
        return ("/robot",) if self.dry_run else ()


class Driver(Protocol):
    """Only `start` and `clear` may wait, and they are called while the robot stands still. Both raise `RobotError`."""

    @property
    def reading(self) -> Reading | None: ...

    def start(self) -> None: ...

    def send(self, command: Coordinates) -> None:
        """The command must run out by itself within about 0.2 s."""

    def fault(self) -> str | None:
        """What the robot's own controller says is wrong."""

    def obstacle(self) -> str | None:
        """Why the robot must not be driven, as far as can be told without starting it."""

    def clear(self) -> None: ...

    def close(self) -> None: ...


class Motion(Protocol):
    """Goals and commands are in the robot's units. A goal of `None` means stop."""

    @property
    def warning(self) -> str | None: ...

    @property
    def fault(self) -> str | None:
        """How the robot's motion disagrees with its commands."""

    @property
    def applied_during_s(self) -> tuple[float, float]:
        """When the action that `applied` last returned was in force, on the monotonic clock."""

    def observe(self, reading: Reading, now_s: float) -> None:
        """Called first in each tick."""

    def hazard(self, channels: Channels) -> str | None: ...

    def begin(self, channels: Channels) -> None: ...

    def goal_of(self, action: Vector, channels: Channels) -> Coordinates:
        """What an action in [-1, 1] asks for: an arm's velocity in m/s, or the joints' positions."""

    def homeward(self, channels: Channels) -> Coordinates | None:
        """`None` once there."""

    def probing(self, channels: Channels) -> Coordinates | None:
        """While the task is held: a little motion for adaptation to learn from."""

    def limited(self, goal: Coordinates | None, channels: Channels, *, slowly: bool) -> Coordinates:
        """The command for the next tick."""

    def halted(self) -> Coordinates:
        """The command that stops at once."""

    def applied(self, command: Coordinates | None, channels: Channels) -> Vector | None:
        """The model's action that the robot is really doing, if that is known. Called once a tick."""
