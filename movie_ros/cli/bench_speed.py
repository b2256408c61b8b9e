"""`movie-ros bench speed`."""

import json
import os
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from movie_ros import graph
from movie_ros.cli.console import Task
from movie_ros.cli.demo import KNOCK
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.model.catalog import model_folder
from movie_ros.recording.results import RunResult
from movie_ros.ros.runner import Runner, require_ros

PLANS = 200


def speed(
    task: Task = "xarm-push",
    episodes: Annotated[int, typer.Option(min=1, help="Per method, in real time.")] = 10,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
) -> None:
    """Time the planner on each back end, then frame to action through the real nodes. Use quiet cores."""
    require_ros()
    if out:
        require_writable(out)
    figures = {
        "format_version": 1,
        "task": task,
        "planner": _time_planner(model_folder(task, None), device),
        # `movie` never catches up in real time, so it shows a learner that is always busy.
        "nodes": {method: _time_nodes(task, method, episodes, device) for method in ("live", "movie")},
    }
    text = json.dumps(figures, indent=1)
    print(text)
    if out:
        write_atomically(out, (text + "\n").encode())


def _time_planner(folder: Path, device: str) -> dict[str, object]:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from movie_ros.model.folder import load_model
    from movie_ros.planning.planner import Planner

    torch.set_num_threads(1)
    model = load_model(folder)
    planners = {backend: Planner(model.world, model.config, device, backend) for backend in ("torch", "onnx")}
    latent = np.zeros(model.config.backbone.latent_size, np.float32)
    with FlopCounterMode(display=False) as counter:
        planners["torch"].plan(latent)
    times_ms: dict[str, list[float]] = {backend: [] for backend in planners}
    for _ in range(PLANS):
        for backend, planner in planners.items():
            started_s = time.perf_counter()
            planner.plan(latent)
            times_ms[backend].append(1e3 * (time.perf_counter() - started_s))
    figures: dict[str, object] = {
        "device": planners["torch"].device,
        "gflop": round(counter.get_total_flops() / 1e9, 3),
    }
    for backend, samples in times_ms.items():
        figures[backend] = {f"p{rank}_ms": round(float(np.percentile(samples, rank)), 2) for rank in (50, 99)}
    return figures


def _time_nodes(task: str, method: str, episodes: int, device: str) -> dict[str, object]:
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        out = Path(folder, "result.json")
        arguments = {"task": task, "method": method, "shift": KNOCK, "episodes": episodes, "device": device}
        with Runner(graph.build("sim.launch.py", arguments | {"port": 0, "out": str(out)}), log) as runner:
            # The policy has one core. The simulator stands for hardware and holds the stopwatch,
            # so it shares the learner's core but goes first.
            os.sched_setscheduler(runner.process("adaptation").pid, os.SCHED_IDLE, os.sched_param(0))
            for name in ("camera", "adaptation", "status"):
                os.sched_setaffinity(runner.process(name).pid, cores[:-1] or cores)
            os.sched_setaffinity(runner.process("policy").pid, cores[-1:])  # the first core serves interrupts
            while not runner.ended():
                time.sleep(0.5)
        result = RunResult.model_validate_json(out.read_bytes()) if out.exists() else None
        if runner.failures or not (result and result.timing):
            log.seek(0)
            raise ConfigError(f"The nodes did not finish:\n{log.read().decode(errors='replace')}")
    counts = {"backend": result.settings["backend"], "updates": result.updates, "swaps": result.swaps}
    return {**counts, **result.timing.model_dump()}
