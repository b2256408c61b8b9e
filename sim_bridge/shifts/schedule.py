"""Which shift each episode of a run has."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from movie_ros.core.errors import ConfigError
from sim_bridge.shifts import NamedShift, parse_shift
from sim_bridge.shifts.appearance import BackgroundVideo


class Schedule:
    """`shift` holds from episode 0, and each `EPISODE:SHIFT` change from that episode on."""

    def __init__(self, shift: str, changes: Iterable[str], episodes: int | None) -> None:
        self._first = parse_shift(shift)
        self._changes: dict[int, NamedShift] = {}
        for change in changes:
            number, _, name = (part.strip() for part in change.partition(":"))
            if not (number.isdecimal() and name):
                raise ConfigError(f"Expected EPISODE:SHIFT, as in 5:novel, got {change!r}.")
            if int(number) in self._changes:
                raise ConfigError(f"Episode {number} is given two shifts. Join them with +, as in 5:novel+fov.")
            if episodes is not None and int(number) >= episodes:
                raise ConfigError(f"{change!r} would never happen: episodes count from 0 to {episodes - 1}.")
            self._changes[int(number)] = parse_shift(name)

    def __iter__(self) -> Iterator[NamedShift]:
        return iter([*self._changes.values(), self._first])

    def files(self) -> list[Path]:
        """The user's videos and pictures that its shifts show."""
        parts = (part for shift in self for part in shift.parts if isinstance(part, BackgroundVideo))
        return [file for part in parts if part.videos for file in part.videos.files]

    def hold(self, shift: NamedShift) -> None:
        """From now on, instead of all that was planned."""
        self._first = shift
        self._changes = {}

    def at(self, episode: int) -> NamedShift:
        begun = [start for start in self._changes if start <= episode]
        return self._changes[max(begun)] if begun else self._first
