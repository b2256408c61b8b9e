"""A long run of the simulated loop, with new weights all the time and the dashboard's routes in use."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from movie_lab.benchmark.clients import fetch
from movie_lab.benchmark.nodes import memory_mb
from movie_lab.benchmark.speed import SWAPPING
from movie_ros import graph
from movie_ros.core.errors import RobotError, tell_user
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.reports import PolicyReport, StatusReport
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner

WINDOWS = 6
ROUTES = ("/nodes", "/metrics", "/adaptation/history?after_s=1e9", "/pictures/camera.png", "/pictures/corrected.png")


def soak(arguments: Mapping[str, object], duration_s: float) -> Iterator[dict[str, Any]]:
    """The figures of each sixth of the run. `arguments` are those of `sim.launch.py`."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        ours = {"episodes": 0, "port": 0, "data_dir": folder, "memory": f"{folder}/memory.safetensors"}
        if left_out := sorted(arguments.keys() & ours):
            tell_user(f"Left out {', '.join(left_out)}, which a soak sets itself.")
        built = graph.build("sim.launch.py", {**arguments, **ours})
        with closing(Observer(built)) as observer, Runner(built, log) as runner:

            def reports_after(wait_s: float) -> tuple[PolicyReport, StatusReport]:
                until_s = time.monotonic() + wait_s
                while True:
                    observer.spin_once()
                    if runner.ended() or runner.failures:
                        log.seek(0)
                        raise RobotError(f"A node ended:\n{log.read()[-2000:].decode(errors='replace')}")
                    policy = observer.board.latest(PolicyReport)
                    status = observer.board.latest(StatusReport)
                    if policy and policy.step_p99_ms and status and time.monotonic() > until_s:
                        return policy, status

            reports_after(0)
            started_s = time.monotonic()
            for window in range(1, WINDOWS + 1):
                seen: list[PolicyReport] = []
                while not seen or time.monotonic() < started_s + window * duration_s / WINDOWS:
                    policy, status = reports_after(1.0)
                    seen.append(policy)
                    for route in ROUTES:
                        fetch(status.url, route)
                yield {
                    "minute": round((time.monotonic() - started_s) / 60, 1),
                    **seen[-1].model_dump(include={"swaps", "refused_weights", "actions", "late_steps"}),
                    "step_p50_ms": round(median(one.step_p50_ms or 0 for one in seen), 2),
                    "step_p99_ms": round(median(one.step_p99_ms or 0 for one in seen), 2),
                    "memory_mb": {one.name: round(memory_mb(runner.process(one.name).pid), 1) for one in built.nodes},
                }


def report_soak(given: Mapping[str, str], duration_s: float, out: Path | None) -> None:
    """Prints each window's figures, and saves them as it goes. `given` are arguments of `sim.launch.py`."""
    method = {} if "method" in given else SWAPPING
    launch = {"shift": "moving", **method, **given}
    windows = []
    with claimed([out], graph.named_files("sim.launch.py", launch)):
        for window in soak(launch, duration_s):
            windows.append(window)
            print(json.dumps(window), flush=True)
            if out:
                write_atomically(out, json_bytes({"format_version": 1, "arguments": launch, "windows": windows}))
