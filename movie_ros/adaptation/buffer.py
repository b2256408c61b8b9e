"""Recent transitions as raw frames, so that they outlive any version of the eyes."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from movie_ros.core.pairing import Transition

Span = Sequence[Transition]  # consecutive


@dataclass(frozen=True)
class Batch:
    """`stacks` and `states` hold each span's first observation, then each span's last."""

    stacks: Tensor
    states: Tensor
    actions: Tensor  # (steps, spans, action size)

    @classmethod
    def of(cls, spans: Sequence[Span], device: str) -> "Batch":
        ends = [span[0].before for span in spans] + [span[-1].after for span in spans]
        stacks, states = np.stack([end.stack for end in ends]), np.stack([end.state for end in ends])
        actions = np.array([[step.action for step in span] for span in spans]).swapaxes(0, 1)
        return cls(*(torch.from_numpy(array).to(device) for array in (stacks, states, actions)))


class SpanBuffer:
    """A ring of the newest unbroken runs of `span_steps` transitions."""

    def __init__(self, capacity: int, span_steps: int = 1) -> None:
        self._run: deque[Transition] = deque(maxlen=span_steps)
        self._spans: deque[Span] = deque(maxlen=capacity)

    def __len__(self) -> int:
        return len(self._spans)

    def add(self, transition: Transition) -> Span | None:
        """The span that `transition` completes, if any."""
        if self._run and self._run[-1].after is not transition.before:
            self._run.clear()
        self._run.append(transition)
        if len(self._run) != self._run.maxlen:
            return None
        self._spans.append(tuple(self._run))
        return self._spans[-1]

    def sample(self, count: int, rng: np.random.Generator) -> list[Span]:
        return [self._spans[index] for index in rng.integers(len(self), size=count)]

    def keep_newest(self, count: int) -> None:
        self._spans = deque(islice(self._spans, max(len(self) - count, 0), None), self._spans.maxlen)
