"""`movie-ros bench speed`."""

import json
import math
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from movie_ros.cli.console import progress_display
from movie_ros.cli.demo import KNOCK
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.model.catalog import model_folder
from movie_ros.ros.runner import require_ros
from sim_bridge.tasks import make_env

SHORT_WORK_ROUNDS = 10  # times as many, for work that takes milliseconds
CLIENTS = 50
SWAPPING = {"method": "movie", "settings": "updates_per_step=1,batch=1"}  # new weights at nearly every step


def speed(
    task: Annotated[
        list[str] | None, typer.Option(help="Shipped models to time. Repeatable.", show_default="xarm-push")
    ] = None,
    steps: Annotated[int, typer.Option(min=0, help="Through the real nodes, per task; 0 leaves them out.")] = 1000,
    rounds: Annotated[int, typer.Option(min=1, help="Of each timing at the paper's size.")] = 20,
    device: Annotated[str, typer.Option(help="cuda or auto times the GPU as well as the CPU.")] = "auto",
    out: Annotated[Path | None, typer.Option(help="A JSON file for the figures.")] = None,
) -> None:
    """Check the fast paths, and time them against plain PyTorch and through the real nodes. Use quiet cores."""
    folders = {name: model_folder(name, None) for name in task or ["xarm-push"]}
    if steps:
        require_ros()
    if out:
        require_writable(out)
    import torch

    from movie_ros.benchmark import checks, compute
    from movie_ros.model.folder import load_model
    from movie_ros.planning.backends import resolve_device

    torch.set_num_threads(1)
    device, models = resolve_device(device), {name: load_model(folder) for name, folder in folders.items()}
    figures: dict[str, Any] = {"format_version": 1, "device": device, "rounds": rounds}
    figures |= {section: {} for section in ("machine", "planning", "learning", "steps", "nodes")}
    with progress_display() as show:
        figures["checks"] = checks.run_checks(load_model(model_folder("xarm-push", None)), device)
        for place in dict.fromkeys(["cpu", device]):
            figures["planning"][place], figures["machine"][place] = compute.time_planning(place, rounds)
            show(f"planning on {place}", 1, "")
            figures["learning"][place] = compute.time_learning(place, rounds)
            show(f"learning on {place}", 1, "")
        figures["speedup"] = compute.speedups(figures["planning"], figures["learning"])
        for number, (name, model) in enumerate(models.items()):
            figures["steps"][name] = compute.time_steps(model, device, SHORT_WORK_ROUNDS * rounds)
            if steps:
                figures["nodes"][name] = _through_nodes(name, steps, device, {"shift": KNOCK})
            if steps and number == 0:
                figures["nodes"][f"{name}, swapping"] = _through_nodes(name, steps // 5, device, SWAPPING)
                polled = _through_nodes(name, steps // 2, device, {"shift": KNOCK}, CLIENTS)
                figures["nodes"][f"{name}, {CLIENTS} clients"] = polled
            show("shipped models", (number + 1) / len(models), name)
    text = json.dumps(figures, indent=1)
    print(text)
    if out:
        write_atomically(out, (text + "\n").encode())
    if failed := [f"{name}: {verdict}" for name, verdict in figures["checks"].items() if verdict != checks.PASSED]:
        raise SystemExit("A check failed. " + " ".join(failed))


def _through_nodes(
    task: str, steps: int, device: str, arguments: dict[str, str], clients: int = 0
) -> dict[str, object]:
    from movie_ros.benchmark.nodes import time_nodes

    with closing(make_env(task)) as env:
        episodes = max(math.ceil(steps / env.episode_steps), 1)
    return time_nodes({"task": task, "episodes": episodes, "device": device, **arguments}, clients)
