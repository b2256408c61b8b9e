"""Times pieces of work in turns, so that a slow minute slows them all."""

import time
from collections.abc import Callable, Mapping

import numpy as np
import torch

Work = Callable[[], object]
Figures = dict[str, float]
PEAK_SIDES = {"cpu": 1024, "cuda": 8192}


def in_turns(works: Mapping[str, Work], rounds: int, *, mean: bool = False) -> dict[str, Figures]:
    """Each piece must wait for its own results. A first round is not counted."""
    times_ms: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            started_s = time.perf_counter()
            work()
            times_ms[name].append(1e3 * (time.perf_counter() - started_s))
    return {
        name: {f"p{rank}_ms": round(float(np.percentile(times[1:], rank)), 2) for rank in (50, 99)}
        | ({"mean_ms": round(float(np.mean(times[1:])), 2)} if mean else {})
        for name, times in times_ms.items()
    }


class _Product(torch.nn.Linear):
    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor]:  # type: ignore[override]
        return (super().forward(rows),)


def square_products(device: str) -> tuple[dict[str, Work], float]:
    """One large fp32 product in each library that can run it, and its GFLOP. The fastest gives the machine's peak."""
    side = PEAK_SIDES[device]
    matrix = torch.randn(side, side, device=device)
    works: dict[str, Work] = {"torch": lambda: (matrix @ matrix)[0, 0].item()}
    if device == "cpu":
        from movie_ros.runtimes.onnx import OnnxSession

        rows = {"rows": matrix.numpy()}
        session = OnnxSession(_Product(side, side, bias=False), rows, device, "peak")
        works["onnx"] = lambda: session(rows)
    return works, 2 * side**3 / 1e9
