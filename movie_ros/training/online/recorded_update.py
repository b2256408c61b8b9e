"""TD-MPC2's whole update as one CUDA graph. Run eagerly, its many small operations leave a GPU mostly idle."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from movie_ros.runtimes.recorded_graph import RecordedGraph
from movie_ros.training.online.replay import Slices
from movie_ros.training.online.tdmpc2 import TdMpc2Agent


class RecordedUpdate:
    """Stands in for the agent's `update`. The first call records it, and all batches must have that one's size."""

    def __init__(self, agent: TdMpc2Agent, device: str) -> None:
        self._agent = agent
        self._device = device
        self._replay: RecordedGraph | None = None
        self._losses: dict[str, Tensor] = {}  # each replay overwrites them

    def __call__(self, slices: Slices) -> tuple[dict[str, float], None]:
        """Returns the losses of the call before, so that the next batch is drawn while the GPU learns from this one."""
        earlier = self._agent.read(self._losses) if self._replay else {}
        inputs = [torch.tensor([group["lr"] for group in self._agent.groups()]), *vars(slices).values()]
        if not self._replay:
            with _undone(self._agent):
                self._replay = RecordedGraph(self._learn, inputs, self._device)
        self._losses = dict(zip(self._names, self._replay(*inputs), strict=True))
        return earlier, None

    def _learn(self, rates: Tensor, *columns: Tensor) -> list[Tensor]:
        with _rates_from(rates, self._agent):
            losses = self._agent.learn(Slices(*columns))
        self._names = list(losses)
        return list(losses.values())


@contextmanager
def _rates_from(rates: Tensor, agent: TdMpc2Agent) -> Iterator[None]:
    """A rate that was a number would stay as it was recorded."""
    usual = [dict(group) for group in agent.groups()]
    for group, rate in zip(agent.groups(), rates, strict=True):
        group.update(lr=rate, capturable=True)
    yield
    for group, settings in zip(agent.groups(), usual, strict=True):
        group.update(settings)


@contextmanager
def _undone(agent: TdMpc2Agent) -> Iterator[None]:
    """Recording makes a few updates of its own."""

    def learned() -> list[Tensor]:
        states = [state for optimiser in agent.optimisers.values() for state in optimiser.state.values()]
        return [*agent.parameters(), *agent.buffers(), *(moment for state in states for moment in state.values())]

    before = {tensor: tensor.detach().clone() for tensor in learned()}
    yield
    for tensor in learned():
        tensor.detach().copy_(before.get(tensor, torch.zeros(())))  # Adam's moments start at zero
