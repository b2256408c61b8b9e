"""Planning and learning in one process, against the eager baselines."""

import itertools
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from movie_lab.benchmark.eager import EagerLearner, eager_plan
from movie_lab.benchmark.paper_size import paper_model, random_transitions
from movie_lab.benchmark.timing import Figures, Work, in_turns, square_products
from movie_ros.adaptation.buffer import Batch, SpanBuffer
from movie_ros.adaptation.movie import Movie
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.control.controller import Controller
from movie_ros.core.errors import ConfigError
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.weights import Packet
from movie_ros.planning.planner import Planner

Table = dict[str, Figures]
# By name: the back end, and what differs from the model's planner.
PLANNERS: dict[str, dict[str, tuple[str, dict[str, object]]]] = {
    "cpu": {
        "torch": ("torch", {}),
        "onnx": ("onnx", {}),
        "onnx int8": ("onnx", {"precision": "int8"}),
        "onnx int8 pruned": ("onnx", {"precision": "int8", "scored_share": 0.45}),
    },
    # TF32 is a switch for the whole process, which only a recorded graph outlives. So the eager one comes last.
    "cuda": {
        "graph tf32": ("graph", {"precision": "tf32"}),
        "onnx tf32": ("onnx", {"precision": "tf32"}),
        "graph": ("graph", {}),
        "onnx": ("onnx", {}),
        "torch": ("torch", {}),
    },
}


def planner_of(model: Model, device: str, backend: str, changes: Mapping[str, object]) -> Planner:
    config = model.with_planner(model.config.planner.model_copy(update=changes)).config
    return Planner(model.world, config, device, backend)


def time_planning(device: str, rounds: int) -> tuple[Table, dict[str, object]]:
    """At the paper's size. The share of the peak counts the baseline's operations, whatever a back end skips."""
    model = paper_model()
    refused = {}
    latent = np.zeros(model.config.backbone.latent_size, np.float32)
    works: dict[str, Work] = {}
    for name, (backend, changes) in PLANNERS[device].items():
        try:
            works[name] = partial(planner_of(model, device, backend, changes).plan, latent)
        except ConfigError as error:
            refused[name] = str(error)
    works = {"baseline": _baseline_planner(device), **works}
    with FlopCounterMode(display=False) as counter:
        works["baseline"]()
    gflop = counter.get_total_flops() / 1e9
    (products, product_gflop) = square_products(device)
    table = in_turns(works | {f"peak {name}": work for name, work in products.items()}, rounds)
    peak_gflops = 1e3 * product_gflop / min(table.pop(f"peak {name}")["p50_ms"] for name in products)
    for row in table.values():
        row["share_of_peak"] = round(1e3 * gflop / row["p50_ms"] / peak_gflops, 2)
    return table, {"plan_gflop": round(gflop, 1), "peak_gflops": round(peak_gflops), "refused": refused}


def _baseline_planner(device: str) -> Work:
    model = paper_model()
    config = model.config.planner
    world = model.world.to(device)
    size = model.config.action.size
    candidates = config.samples + config.policy_samples
    shapes = (
        (model.config.backbone.latent_size,),
        (config.horizon, size),
        (config.iterations, config.horizon, config.samples, size),
        (config.horizon, config.policy_samples, size),
        (config.iterations, candidates, size),
    )

    def plan() -> object:
        drawn = [*(torch.randn(shape, device=device) for shape in shapes), torch.rand(1, device=device)]
        return eager_plan(world, config, *drawn)[0].cpu()

    return plan


def time_learning(device: str, rounds: int) -> Table:
    """One `movie` update at the paper's size, from a full buffer."""
    model = paper_model()
    settings = MovieSettings()
    rng = np.random.default_rng(0)
    transitions = random_transitions(model.config, 10 * settings.buffer)
    eager = EagerLearner(model, Eyes(model, "affine2"), device)
    buffer = SpanBuffer(settings.buffer)
    buffer.extend([transition] for transition in transitions)
    works: dict[str, Work] = {
        "baseline": lambda: eager.update(**vars(Batch.of(buffer.sample(settings.batch, rng), device)))
    }
    for name, size in {"ours": settings.buffer, "ours, 10x buffer": 10 * settings.buffer}.items():
        method = Movie(model, MovieSettings(buffer=size), rng, device)
        for transition in transitions:
            method.observe(transition)
        works[name] = method.update
    return in_turns(works, rounds)


def time_steps(model: Model, device: str, rounds: int) -> Table:
    """A shipped model's planning, its whole step, and a swap."""
    config = model.config
    latent = np.zeros(config.backbone.latent_size, np.float32)
    seen = random_transitions(config, 1)[0].after
    tenfold = {"samples": 10 * config.planner.samples, "policy_samples": 10 * config.planner.policy_samples}
    controller = Controller(model, device=device)
    stamps_ns = itertools.count(0, config.action.period_ns)
    eyes = warm_eyes(model)
    # Each comes from another run, so neither is ever stale.
    packets = itertools.cycle([Packet.of(eyes, model.base_hash(), run_id, 1).to_bytes() for run_id in "ab"])

    def step() -> object:
        return controller.act(next(stamps_ns), seen.stack[-1], seen.state)

    return in_turns(
        {
            "plan, 10x candidates": partial(planner_of(model, device, controller.backend, tenfold).plan, latent),
            "plan": partial(planner_of(model, device, controller.backend, {}).plan, latent),
            "swap": lambda: controller.swap(next(packets)),
            "step after a swap": step,
            "step": step,
        },
        rounds,
    )


def speedups(planning: Mapping[str, Table], learning: Mapping[str, Table]) -> dict[str, float | None]:
    """Of medians. Null for a device that was not timed."""

    def best(tables: Mapping[str, Table], device: str, names: tuple[str, ...] | None = None) -> float | None:
        times_ms = {name: row["p50_ms"] for name, row in tables.get(device, {}).items()}
        ours = [time_ms for name, time_ms in times_ms.items() if name != "baseline" and (not names or name in names)]
        return round(times_ms["baseline"] / min(ours), 2) if ours else None

    return {
        "plan_cpu_fp32": best(planning, "cpu", ("torch", "onnx")),
        "plan_cpu_best": best(planning, "cpu"),
        "adapt_cpu": best(learning, "cpu", ("ours",)),
        "plan_gpu": best(planning, "cuda"),
        "adapt_gpu": best(learning, "cuda", ("ours",)),
    }
