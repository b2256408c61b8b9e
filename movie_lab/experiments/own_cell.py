"""A user's whole way on the lived-in stand-in: collect, train with the default settings, and launch."""

from pathlib import Path

from movie_lab.experiments.runner import Experiment
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from sim_bridge.shifts import DEMO_KNOCK

ROBOT_MINUTES = {"xarm-reach": 8, "xarm-push": 20, "xarm-pick-place": 20}
JOBS = 40
SEED = 1000
# Each run's shift, if any, and its launch arguments.
RUNS: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "planner": (None, ()),
    "head": (None, ("settings:=planner.iterations=0",)),
    "knock": (DEMO_KNOCK, ()),
    "novel": ("novel", ()),
}


def own_cell(experiment: Experiment) -> None:
    """Each step is skipped once its file is there."""
    models = {task: _model(experiment, task, minutes) for task, minutes in ROBOT_MINUTES.items()}
    for name, (shift, arguments) in RUNS.items():
        for task, model in models.items():
            out = experiment.results / task / f"{name}.json"
            shifted = {"shift": shift, "home_jobs": 2} if shift else {}
            if not out.exists():
                words = "rehearse", "--lived-in", f"model:={model}", "port:=0", *arguments
                experiment.run(*words, task=task, jobs=JOBS, seed=SEED, out=out, **shifted)


def _model(experiment: Experiment, task: str, minutes: float) -> Path:
    episodes = experiment.scratch / task / "episodes"
    figures = experiment.results / task / "episodes.json"
    figures.parent.mkdir(parents=True, exist_ok=True)
    if not episodes.is_dir():
        words = "bench", "demonstrate", "--lived-in"
        experiment.run(*words, task=task, minutes=minutes, seed=SEED, out=episodes, figures=figures)
    return experiment.train(f"{task}/model", data=episodes)


def encoders(experiment: Experiment) -> None:
    from sim_bridge.rendering import select_gl

    select_gl()
    from movie_lab.benchmark.encoders import compare_encoders

    write_atomically(experiment.results_file, json_bytes({"format_version": 1, "encoders": compare_encoders(SEED)}))


SETS = (own_cell, encoders)
