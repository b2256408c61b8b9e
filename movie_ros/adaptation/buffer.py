"""Recent transitions as raw frames, so that they outlive any version of the eyes."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from movie_ros.core.environment import Vector
from movie_ros.core.pairing import Observation, Transition

Span = Sequence[Transition]  # consecutive
Item = TypeVar("Item")


def _ends(spans: Sequence[Span]) -> list[Observation]:
    return [span[0].before for span in spans] + [span[-1].after for span in spans]


def _states_and_actions(spans: Sequence[Span]) -> tuple[Vector, Vector]:
    actions = np.array([[step.action for step in span] for span in spans]).swapaxes(0, 1)
    return np.stack([end.state for end in _ends(spans)]), actions


def _distinct(items: Sequence[Item], keys: Iterable[Hashable]) -> tuple[list[Item], NDArray[np.int64]]:
    """One item for each different key, and every item's place among those."""
    numbers: dict[Hashable, int] = {}
    places = [numbers.setdefault(key, len(numbers)) for key in keys]
    return list(dict(zip(places, items, strict=True)).values()), np.array(places)


class IndexedBatch(NamedTuple):
    """A `Batch` by reference, on the CPU: its stacks are `frames[frames_of_stacks][stacks_of_ends]`."""

    frames: Tensor
    frames_of_stacks: Tensor
    stacks_of_ends: Tensor
    states: Tensor
    actions: Tensor

    @classmethod
    def of(cls, spans: Sequence[Span], *, fixed_shape: bool = False) -> "IndexedBatch":
        """Without `fixed_shape`, no frame or stack is there twice."""
        ends = _ends(spans)
        kept, stack_places = _distinct(ends, range(len(ends)) if fixed_shape else ends)
        frames = [frame for end in kept for frame in end.stack]
        frames, places = _distinct(frames, range(len(frames)) if fixed_shape else (one.tobytes() for one in frames))
        arrays = np.stack(frames), places.reshape(len(kept), -1), stack_places, *_states_and_actions(spans)
        return cls(*map(torch.from_numpy, arrays))


@dataclass(frozen=True)
class Batch:
    """`stacks` and `states` hold each span's first observation, then each span's last."""

    stacks: Tensor
    states: Tensor
    actions: Tensor  # (steps, spans, action size)

    @classmethod
    def of(cls, spans: Sequence[Span], device: str) -> "Batch":
        arrays = np.stack([end.stack for end in _ends(spans)]), *_states_and_actions(spans)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))


class SpanCutter:
    """Slides a window of `steps` transitions along each unbroken run."""

    def __init__(self, steps: int) -> None:
        self._run: deque[Transition] = deque(maxlen=steps)

    def add(self, transition: Transition) -> Span | None:
        if self._run and self._run[-1].after is not transition.before:
            self._run.clear()
        self._run.append(transition)
        return tuple(self._run) if len(self._run) == self._run.maxlen else None


class SpanBuffer(deque[Span]):
    """A ring of the newest spans."""

    def __init__(self, capacity: int) -> None:
        super().__init__(maxlen=capacity)

    def sample(self, count: int, rng: np.random.Generator) -> list[Span]:
        return [self[index] for index in rng.integers(len(self), size=count)]
