"""All the timings of `bench speed`, in one set of figures."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from movie_lab.benchmark import checks, compute, view_speed
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.progress import Show
from movie_ros.model.catalog import model_folder
from movie_ros.model.folder import load_model
from movie_ros.planning.backends import resolve_device
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.tasks import make_env

SHORT_WORK_ROUNDS = 10  # times as many, for work that takes milliseconds
CLIENTS = 50
SWAPPING = {"method": "movie", "settings": "updates_per_step=1,batch=1"}  # new weights at nearly every step


def measure_speed(
    parts: Sequence[str],
    models: Mapping[str, Path],
    footage: Path | None,
    steps: int,
    rounds: int,
    device: str,
    out: Path | None,
    show: Show,
) -> dict[str, Any]:
    """`parts` are `model` and `corrector`. With no `steps` it starts no node, and needs no ROS."""
    figures: dict[str, Any] = {"format_version": 1, "rounds": rounds}
    with claimed([out], [footage, *models.values()]):
        if "model" in parts:
            figures |= _time_models(models, steps, rounds, device, show)
        if "corrector" in parts:
            figures["corrector"] = _time_corrector(footage, steps, rounds, show)
        if out:
            write_atomically(out, json_bytes(figures))
    return figures


def _time_corrector(footage: Path | None, steps: int, rounds: int, show: Show) -> dict[str, Any]:
    clip = view_speed.timed_clip(footage, (640, 480))
    figures: dict[str, Any] = {"640x480": view_speed.time_frames(clip, SHORT_WORK_ROUNDS * rounds)}
    show("the corrector's frames", 1, "")
    if steps:
        from movie_lab.benchmark.view_node import FRAMES_PER_KNOCK, time_corrector_node

        clip = view_speed.timed_clip(footage, (1920, 1080))
        figures["node"] = time_corrector_node(clip, math.ceil(steps / FRAMES_PER_KNOCK))
        show("the corrector's node", 1, "")
        figures["reference"] = view_speed.time_references(clip, minutes=(1, 10))
        show("references", 1, "")
    return figures


def _time_models(folders: Mapping[str, Path], steps: int, rounds: int, device: str, show: Show) -> dict[str, Any]:
    torch.set_num_threads(1)
    device = resolve_device(device)
    models = {name: load_model(folder) for name, folder in folders.items()}
    figures: dict[str, Any] = {"device": device}
    figures |= {section: {} for section in ("machine", "planning", "learning", "steps", "nodes")}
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
            figures["nodes"][name] = _through_nodes(name, steps, device, {"shift": DEMO_KNOCK})
        if steps and number == 0:
            figures["nodes"][f"{name}, swapping"] = _through_nodes(name, steps // 5, device, SWAPPING)
            polled = _through_nodes(name, steps // 2, device, {"shift": DEMO_KNOCK}, CLIENTS)
            figures["nodes"][f"{name}, {CLIENTS} clients"] = polled
        show("shipped models", (number + 1) / len(models), name)
    return figures


def _through_nodes(
    task: str, steps: int, device: str, arguments: dict[str, str], clients: int = 0
) -> dict[str, object]:
    from movie_lab.benchmark.nodes import time_nodes

    with closing(make_env(task)) as env:
        episodes = max(math.ceil(steps / env.episode_steps), 1)
    # The corrector is timed by itself.
    return time_nodes({"task": task, "episodes": episodes, "device": device, "reference": "none", **arguments}, clients)
