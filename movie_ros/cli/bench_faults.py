"""`movie-ros bench faults`."""

import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from movie_ros.core.errors import require_known
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.core.settings import split_pairs
from movie_ros.ros.runner import require_ros
from sim_bridge.rendering import select_gl


def faults(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="Of robot.launch.py.")
    ] = None,
    fault: Annotated[list[str] | None, typer.Option(help="Only this one. Repeatable.")] = None,
    short: Annotated[bool, typer.Option("--short", help="One of each kind.")] = False,
    out: Annotated[Path | None, typer.Option(help="A JSON file for the findings.")] = None,
) -> None:
    """Break the real nodes while they drive the stand-in's arm. Fails on an unsafe command or a lost file."""
    require_ros()
    select_gl()
    from movie_ros.benchmark.faults import CLOCK_FAULTS, FAULTS, SHORT, Saboteur
    from sim_bridge.standin.rehearsal import rehearsing

    names = fault or (SHORT if short else [*FAULTS, *CLOCK_FAULTS])
    for name in names:
        require_known("fault", name, [*FAULTS, *CLOCK_FAULTS])
    if out:
        require_writable(out)
    given, findings = split_pairs(arguments or [], ":="), dict[str, Any]()
    for group in (FAULTS, CLOCK_FAULTS):
        if not (chosen := [name for name in names if name in group]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            data, clock_file = Path(folder, "data"), Path(folder, "clock")
            environment = _false_clock(clock_file) if group is CLOCK_FAULTS else {}
            if environment is None:
                print(f"Not run: {', '.join(chosen)}. They need libfaketime: apt-get install it.", file=sys.stderr)
                continue
            ours = {"data_dir": str(data), "memory": str(data / "memory.safetensors"), "respawn": True}
            with rehearsing({"task": "xarm-reach", "port": 0, **given, **ours}, environment=environment) as operator:
                saboteur = Saboteur(operator, clock_file)
                for name in chosen:
                    findings[name] = asdict(saboteur.run(name))
                    print(f"{name}: {json.dumps(findings[name])}", flush=True)
    if out:
        write_atomically(out, (json.dumps({"format_version": 1, "faults": findings}, indent=1) + "\n").encode())
    if failed := [name for name, finding in findings.items() if finding["unsafe"] or finding["lost"]]:
        raise SystemExit(f"Not survived: {', '.join(failed)}.")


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
