"""Recent transitions as raw frames, so that they outlive any version of the eyes."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.pairing import Observation, Transition

Span = Sequence[Transition]  # consecutive


def _ends(spans: Sequence[Span]) -> list[Observation]:
    return [span[0].before for span in spans] + [span[-1].after for span in spans]


def distinct_ends(spans: Sequence[Span]) -> tuple[list[int], list[int]]:
    """The rows of a `Batch` to encode so that no frame is encoded twice, and each row's place among them."""
    ends = _ends(spans)
    rows = {end: row for row, end in enumerate(ends)}
    places = {end: place for place, end in enumerate(rows)}
    return list(rows.values()), [places[end] for end in ends]


@dataclass(frozen=True)
class Batch:
    """`stacks` and `states` hold each span's first observation, then each span's last."""

    stacks: Tensor
    states: Tensor
    actions: Tensor  # (steps, spans, action size)

    @classmethod
    def of(cls, spans: Sequence[Span], device: str) -> "Batch":
        ends = _ends(spans)
        stacks, states = np.stack([end.stack for end in ends]), np.stack([end.state for end in ends])
        actions = np.array([[step.action for step in span] for span in spans]).swapaxes(0, 1)
        return cls(*(torch.from_numpy(array).to(device) for array in (stacks, states, actions)))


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
