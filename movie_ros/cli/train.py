"""`movie-ros train`."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from pydantic import JsonValue

from movie_ros.cli.console import Overrides, Seed, Show, Task, progress_display
from movie_ros.core.errors import ConfigError
from movie_ros.core.settings import overridden, split_pairs
from movie_ros.model.catalog import CONFIG_FILE
from movie_ros.recording.results import RunResult
from movie_ros.training.recipe import Recipe, model_config
from sim_bridge.tasks import make_env, teacher_of

SCORED_VARIANTS: dict[str, dict[str, object]] = {
    "planner": {},
    "policy_head": {"planner.iterations": 0},
    "scrambled_dynamics": {"eval.scrambled_dynamics": True},
}


def train(
    task: Task,
    out: Annotated[Path | None, typer.Option(help="The model folder to make.", show_default="out/models/TASK")] = None,
    seed: Seed = 0,
    overrides: Overrides = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is already there.")] = False,
) -> None:
    """Train a pixel world model on one core. After a kill, the same command resumes."""
    import torch

    from movie_ros.model.folder import save_model
    from movie_ros.training import fast
    from movie_ros.training.stages import Stages

    torch.set_num_threads(1)
    recipe = overridden(Recipe(), split_pairs(overrides or []), "training setting")
    folder = out or Path("out/models", task)
    if (folder / CONFIG_FILE).exists() and not overwrite:
        raise ConfigError(f"{folder} already holds a model. Choose another --out, or add --overwrite.")
    unfinished = folder / "unfinished"
    with closing(make_env(task)) as env, progress_display() as show:
        stages = Stages(unfinished, seed, {"task": task, **recipe.model_dump()}, show)
        model = fast.train(env, teacher_of(task), model_config(task, env), recipe, seed, stages)
        save_model(model, unfinished)
        score = _score(task, unfinished, recipe.test_episodes, show)
    how = {"recipe": "fast", "seed": seed, **recipe.model_dump(), "cpu_minutes": round(stages.cpu_s / 60, 1)}
    save_model(replace(model, config=model.config.model_copy(update={"training": how, "score": score})), folder)
    shutil.rmtree(unfinished)
    rates = ", ".join(f"{name.replace('_', ' ')} {score[name]:.0%}" for name in SCORED_VARIANTS)
    print(f"Saved {folder}. Success on the training view: {rates}.")


def _score(task: str, folder: Path, episodes: int, show: Show) -> dict[str, JsonValue]:
    from sim_bridge.evaluation import evaluate

    score: dict[str, JsonValue] = {"episodes": episodes, "seed": 0}
    for name, settings in SCORED_VARIANTS.items():

        def report(run: RunResult, name: str = name) -> None:
            show(f"testing {name}", len(run.episodes) / episodes, f"success {run.score:.0%}")

        run = evaluate(task, method="none", episodes=episodes, model=folder, settings=settings, on_episode=report)
        score[name] = run.score
    return score
