"""A user's whole way on the lived-in stand-in: collect, train with the default settings, and launch."""

import shutil
from dataclasses import replace
from pathlib import Path

from movie_lab.experiments.runner import Experiment
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.model.catalog import CONFIG_FILE
from sim_bridge.shifts import DEMO_KNOCK

ROBOT_MINUTES = {"xarm-reach": 8, "xarm-push": 20, "xarm-pick-place": 20}
JOBS = 40
SEED = 1000  # of the person's episodes
JOBS_SEED = 2000
SHIFTED_SEED = 3000
HEAD_ALONE = "planner.iterations=0"
# Each run's shift, if any, and its launch arguments.
RUNS: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "planner": (None, ()),
    "head": (None, (f"settings:={HEAD_ALONE}",)),
    "knock": (DEMO_KNOCK, ()),
    "novel": ("novel", ()),
}
ZONE_M = 0.34, 0.0, 0.05  # between home and the goals
DETOUR_STEPS = 75
FIRST_MINUTES = 4  # too few to push well, so that a round of marked jobs has something to gain
ROUND_MINUTES = 5


def own_cell(experiment: Experiment) -> None:
    """Each step is skipped once its file is there."""
    models = {task: _model(experiment, task) for task in ROBOT_MINUTES}
    for name, (shift, arguments) in RUNS.items():
        for task, model in models.items():
            view = {"shift": shift, "home_jobs": 2, "seed": SHIFTED_SEED} if shift else {"seed": JOBS_SEED}
            words = "--lived-in", f"model:={model}", *arguments
            experiment.rehearse(f"{task}/{name}", *words, task=task, jobs=JOBS, **view)


def keep_out(experiment: Experiment) -> None:
    from sim_bridge.standin.jobs import rehearse_jobs

    model = _model(replace(experiment, name="own_cell"), "xarm-reach")
    for name, settings in {"planner": "", "head": HEAD_ALONE}.items():
        out = experiment.results / f"{name}.json"
        if not out.exists():
            launch = {"model": str(model), "port": "0", "settings": settings, "step_limit": str(DETOUR_STEPS)}
            rehearse_jobs(
                "xarm-reach",
                launch,
                out,
                jobs=JOBS // 2,
                shift="none",
                faults=False,
                seed=JOBS_SEED,
                controller="humble",
                lived_in=True,
                zones_m=ZONE_M,
            )


def marked_jobs(experiment: Experiment) -> None:
    """`again` trains on as `after` does, but without the marked jobs."""
    task = "xarm-push"
    episodes = experiment.scratch / "episodes"
    runs = "before", "again", "after"
    if all((experiment.results / f"{run}.json").exists() for run in runs):
        return

    def demonstrate(name: str, **options: object) -> None:
        figures = experiment.results / f"{name}.json"
        figures.parent.mkdir(parents=True, exist_ok=True)
        if not figures.exists():
            experiment.run("bench", "demonstrate", "--lived-in", task=task, out=episodes, figures=figures, **options)

    demonstrate("person", minutes=FIRST_MINUTES, seed=SEED)
    before = experiment.train("before-model", data=episodes)
    again = experiment.train("again-model", data=episodes, start_from=before)
    demonstrate("round", minutes=ROUND_MINUTES, seed=SEED + 1, model=before)
    after = experiment.train("after-model", data=episodes, start_from=before)
    for run, model in zip(runs, (before, again, after), strict=True):
        experiment.rehearse(run, "--lived-in", f"model:={model}", task=task, jobs=JOBS, seed=JOBS_SEED)


def _model(experiment: Experiment, task: str) -> Path:
    """Episodes in real time never repeat exactly, so the model is kept with its results."""
    kept = experiment.results / task / "model"
    if not kept.is_dir():
        trained = experiment.scratch / task / "model"
        if not (trained / CONFIG_FILE).exists():
            experiment.run("train", data=_episodes(experiment, task), out=trained)
        shutil.copytree(trained, kept, ignore=shutil.ignore_patterns("curves.*"))
    return kept


def _episodes(experiment: Experiment, task: str) -> Path:
    episodes = experiment.scratch / task / "episodes"
    if not episodes.is_dir():
        figures = experiment.results / task / "episodes.json"
        figures.parent.mkdir(parents=True, exist_ok=True)
        words = "bench", "demonstrate", "--lived-in"
        experiment.run(*words, task=task, minutes=ROBOT_MINUTES[task], seed=SEED, out=episodes, figures=figures)
    return episodes


def encoders(experiment: Experiment) -> None:
    from sim_bridge.rendering import select_gl

    select_gl()
    from movie_lab.benchmark.encoders import compare_encoders

    write_atomically(experiment.results_file, json_bytes({"format_version": 1, "encoders": compare_encoders(SEED)}))


SETS = (own_cell, marked_jobs, keep_out, encoders)
