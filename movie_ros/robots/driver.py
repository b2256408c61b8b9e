"""What the safety layer asks of a robot's back end, and of the rules for its kind of motion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from movie_ros.core.environment import Vector
from movie_ros.robots.limiter import Coordinates

Channels = Mapping[str, float]


@dataclass(frozen=True)
class Reading:
    arrived_s: float  # on the monotonic clock
    channels: Channels  # by the model's names, all finite


class Driver(Protocol):
    """Only `start` and `clear` may wait, and they are called while the robot stands still. Both raise `RobotError`."""

    @property
    def reading(self) -> Reading | None: ...

    def start(self) -> None: ...

    def send(self, command: Coordinates) -> None:
        """The command must run out by itself within about 0.2 s."""

    def fault(self) -> str | None:
        """What the robot's own controller says is wrong."""

    def clear(self) -> None: ...

    def close(self) -> None: ...


class Motion(Protocol):
    """Goals and commands are in the robot's units. A goal of `None` means stop."""

    lag_s: float
    warning: str | None

    def hazard(self, channels: Channels) -> str | None: ...

    def begin(self, channels: Channels) -> None: ...

    def goal_of(self, action: Vector, channels: Channels) -> Coordinates: ...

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
