"""Records a function's operations once and replays them over fixed buffers: a CUDA graph."""

import gc
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

WARM_UP_CALLS = 3
Function = Callable[..., Sequence[Tensor]]


class RecordedGraph:
    """The function's Python runs only while recording. Its weights are read where they lie, so change them in place.

    A CPU has no such graphs. There a trace stands in, with the same rules, so that the callers can be tested.
    """

    def __init__(self, function: Function, example: Sequence[Tensor], device: str) -> None:
        # A CUDA graph holds only addresses, so this is what keeps the function's weights from being freed.
        self._function = function
        self._inputs = [tensor.to(device, copy=True) for tensor in example]
        record = _captured if device == "cuda" else _traced
        self._play, self._outputs = record(function, self._inputs)

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        """The next call overwrites the outputs."""
        for buffer, tensor in zip(self._inputs, inputs, strict=True):
            buffer.copy_(tensor)
        self._play()
        return self._outputs


def _captured(function: Function, inputs: list[Tensor]) -> tuple[Callable[[], None], Sequence[Tensor]]:
    # Libraries set themselves up on their first calls, which a capture forbids.
    side_stream = torch.cuda.Stream()
    side_stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side_stream):
        for _ in range(WARM_UP_CALLS):
            function(*inputs)
    torch.cuda.current_stream().wait_stream(side_stream)
    gc.collect()  # freeing an earlier graph in the middle of a capture would spoil it
    graph = torch.cuda.CUDAGraph()
    # The outer block restores the stream, which torch does not do after a capture that fails.
    with torch.cuda.stream(side_stream), torch.cuda.graph(graph):
        outputs = function(*inputs)
    return graph.replay, outputs


def _traced(function: Function, inputs: list[Tensor]) -> tuple[Callable[[], None], Sequence[Tensor]]:
    from torch.fx.experimental.proxy_tensor import make_fx

    outputs = [output.detach().clone() for output in function(*inputs)]
    trace = make_fx(lambda *tensors: function(*tensors))(*inputs)

    @torch.no_grad()
    def play() -> None:
        for buffer, output in zip(outputs, trace(*inputs), strict=True):
            buffer.copy_(output)

    return play, outputs


def disagreement(found: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """The distance between two results, as a part of the expected one's size. Not finite counts as infinite."""
    flat, wanted = (torch.cat([tensor.detach().cpu().flatten() for tensor in side]) for side in (found, expected))
    return float(((flat - wanted).norm() / wanted.norm().clamp(min=1e-12)).nan_to_num(torch.inf, torch.inf))
