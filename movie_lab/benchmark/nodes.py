"""Frame to action through the real nodes, in real time."""

import os
import re
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from movie_lab.benchmark.clients import polling
from movie_ros import graph
from movie_ros.core.errors import ConfigError
from movie_ros.core.reports import PolicyReport, StatusReport
from movie_ros.recording.results import RunResult
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner


def time_nodes(arguments: Mapping[str, object], clients: int = 0) -> dict[str, object]:
    """`arguments` are those of `sim.launch.py`."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        out = Path(folder, "result.json")
        built = graph.build("sim.launch.py", {**arguments, "port": 0, "data_dir": folder, "out": str(out)})
        launched_s = time.monotonic()
        stolen_s = _stolen_s()
        peak_mb = 0.0
        with Runner(built, log) as runner:
            with closing(Observer(built)) as observer:
                while not (observer.board.latest(PolicyReport) or runner.ended()):
                    observer.spin_once()
                ready_s = time.monotonic() - launched_s
                while not ((status := observer.board.latest(StatusReport)) or runner.ended()):
                    observer.spin_once()
            with suppress(KeyError):  # a node has ended, and the log will say why
                _share_cores(runner)
            with polling(status.url if status else "", clients) as answered:
                while not runner.ended():
                    peak_mb = max(peak_mb, memory_mb(runner.process("policy").pid, "VmHWM"))
                    time.sleep(1)
        result = RunResult.load(out) if out.exists() else None
        if runner.failures or not (result and result.timing):
            log.seek(0)
            raise ConfigError(f"The nodes did not finish:\n{log.read().decode(errors='replace')}")
    counts = {"backend": result.settings["backend"], "updates": result.updates, "swaps": result.swaps}
    counts |= {"requests": len(answered), "unanswered_requests": answered.count(False)}
    counts["stolen_share"] = round((_stolen_s() - stolen_s) / (time.monotonic() - launched_s), 3)
    return {**counts, **result.timing.model_dump(), "ready_s": round(ready_s, 1), "policy_memory_mb": round(peak_mb)}


def _share_cores(runner: Runner) -> None:
    """The policy has one core. The simulator stands for hardware, so it shares the learner's but goes first."""
    cores = sorted(os.sched_getaffinity(0))
    for name in ("camera", "adaptation", "status", "policy"):
        for thread in map(int, os.listdir(f"/proc/{runner.process(name).pid}/task")):
            os.sched_setaffinity(thread, cores[-1:] if name == "policy" else cores[:-1] or cores)
            if name == "adaptation":
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))


def _stolen_s() -> float:
    """How long a virtual machine's host has kept each core waiting, on average. It shows as latency."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.sysconf("SC_CLK_TCK") / (os.cpu_count() or 1)


def memory_mb(pid: int, kind: str = "VmRSS") -> float:
    found = re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())  # a process that has ended has none
    return int(found[1]) * 1024 / 1e6 if found else 0.0
