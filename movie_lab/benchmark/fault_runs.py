"""Starts the cell that each group of faults needs, and runs them."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from movie_lab.benchmark.faults import CLOCK_FAULTS, FAULTS, SDK_FAULTS, Fault, FaultInjector, FaultResult
from movie_ros import graph
from movie_ros.core.errors import require_known
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from sim_bridge.standin.rehearsal import rehearsing
from sim_bridge.standin.xarm_controller import may_serve

ALL_NAMES = [*FAULTS, *SDK_FAULTS, *CLOCK_FAULTS]


def run_faults(names: Sequence[str] | None, launch_arguments: Mapping[str, str], out: Path | None) -> list[str]:
    """Those named, or all. Returns the ones that gave an unsafe command or lost a file."""
    names = names or ALL_NAMES
    for name in names:
        require_known("fault", name, ALL_NAMES)
    results: dict[str, FaultResult] = {}
    with claimed([out], graph.named_files("robot.launch.py", launch_arguments)):
        for group in (FAULTS, SDK_FAULTS, CLOCK_FAULTS):
            if chosen := [name for name in names if name in group]:
                results.update(_run_group(group, chosen, launch_arguments))
        if out:
            figures = {name: asdict(result) for name, result in results.items()}
            write_atomically(out, json_bytes({"format_version": 1, "faults": figures}))
    return [name for name, result in results.items() if result.unsafe or result.lost]


def _run_group(
    group: Mapping[str, Fault], names: Sequence[str], launch_arguments: Mapping[str, str]
) -> Iterator[tuple[str, FaultResult]]:
    if group is SDK_FAULTS and not (find_spec("xarm") and may_serve()):
        print(f"Not run: {', '.join(names)}. They need the [xarm] extra, and root for port 502.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        clock_file = Path(folder, "clock")
        environment = _false_clock(clock_file) if group is CLOCK_FAULTS else {}
        if environment is None:
            print(f"Not run: {', '.join(names)}. They need libfaketime: apt-get install it.", file=sys.stderr)
            return
        ours = {"data_dir": str(data), "memory": str(data / "memory.safetensors"), "respawn": True}
        launch = {"task": "xarm-reach", "port": 0, **launch_arguments, **ours}
        controller = "sdk" if group is SDK_FAULTS else "humble"
        with rehearsing(launch, environment=environment, controller=controller) as operator:
            injector = FaultInjector(operator, clock_file)
            for name in names:
                result = injector.run(name)
                print(f"{name}: {json.dumps(asdict(result))}", flush=True)
                yield name, result


def _false_clock(file: Path) -> dict[str, str] | None:
    """Shifts the system's time, for the nodes alone, by the seconds in `file`."""
    if not (library := next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)):
        return None
    file.write_text("+0")
    # libfaketime 0.9.10 breaks the call behind Python 3.11's sleep.
    sleeping = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds) and None"
    file.with_name("sitecustomize.py").write_text(sleeping)
    path = os.pathsep.join(filter(None, [str(file.parent), os.environ.get("PYTHONPATH")]))
    switches = dict.fromkeys(["FAKETIME_DONT_FAKE_MONOTONIC", "FAKETIME_CACHE_DURATION", "NO_FAKE_STAT"], "1")
    return {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(file), "PYTHONPATH": path, **switches}
