"""What every kind of footage is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from movie_ros.camera.companions import Depth
from movie_ros.core.environment import Frame
from movie_ros.view.geometry import Lens, Size
from movie_ros.view.reference import Reference

USUAL_PERIOD_S = 0.1  # of footage that does not say

# Given the number of frames in a clip, the ascending numbers of those that are wanted. `None` wants all.
Choice = Callable[[int], Sequence[int]] | None


@dataclass(frozen=True)
class Shot:
    picture: Frame
    file: Path
    number: int  # in its clip, from 0
    depth_m: Depth | None = None  # these two if they were asked for, and the footage has them
    joints: Any = None


@dataclass(frozen=True)
class Clip:
    shots: Callable[[Choice], Iterator[Shot]]
    files: Sequence[Path]  # that it is read from
    period_s: float = USUAL_PERIOD_S
    calibration: tuple[Size, Lens] | None = None


@dataclass(frozen=True)
class Request:
    topic: str | None  # which camera of a bag or a dataset
    note: Callable[[str], None]  # is told of what is left out
    depth: bool = False
    joints: bool = False
    depth_topic: str | None = None  # of a bag
    episodes: Sequence[range] = ()  # of a dataset, if not all

    @classmethod
    def for_reference(
        cls, reference: Reference, topic: str | None, note: Callable[[str], None], depth_topic: str | None = None
    ) -> "Request":
        """Of all that a corrector with this reference can use."""
        cell = reference.workcell
        return cls(topic, note, bool(cell and cell.has_depth), bool(cell and cell.arm), depth_topic)
