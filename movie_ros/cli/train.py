"""`movie-ros train`."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

import movie_ros
from movie_ros.cli import upper
from movie_ros.cli.console import TASK_HELP, Device, Overrides, Overwrite, Seed, TeacherFile, progress_display
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.plugins import is_import_path
from movie_ros.core.settings import split_pairs

# The options that each recipe takes. It needs the first.
RECIPE_OPTIONS = {
    "fast": ("task", "teacher", "start-from"),
    "recorded": ("data", "start-from", "camera", "task"),
    "tdmpc": ("task", "size"),
    "modem": ("task", "size", "data"),
    "tdmpc2": ("task", "size"),
    "vigmo": ("task", "size"),
}


def train(
    task: Annotated[str | None, typer.Option(help=TASK_HELP)] = None,
    out: Annotated[Path | None, typer.Option(help="The model folder to make.", show_default="out/models/TASK")] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            help=f"{', '.join(RECIPE_OPTIONS)}.",
            show_default="fast for our tasks, tdmpc for yours, recorded with --data",
        ),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Episodes, a LeRobot dataset, or MoDem's demonstrations.")] = None,
    size: Annotated[str | None, typer.Option(help="reduced, medium or published.", show_default="reduced")] = None,
    teacher: TeacherFile = None,
    start_from: Annotated[Path | None, typer.Option(help="A model that lends its convolutions and localiser.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    camera: Annotated[str | None, typer.Option(help="Which camera, if a LeRobot dataset has several.")] = None,
) -> None:
    """Train a pixel world model. After a kill, the same command resumes."""
    require_training_extra()
    recipe = recipe or _usual_recipe(task, data)
    given = {"task": task, "data": data, "size": size, "teacher": teacher, "start-from": start_from, "camera": camera}
    _require_options(recipe, given)
    source_name = task or (data or Path()).resolve().name
    folder = out or Path("out/models", re.sub(r"[^\w-]+", "-", source_name))
    settings = split_pairs(overrides or [])
    if recipe == "recorded" and task and data:
        upper.require_episodes_fit(task, data)
    with progress_display() as show:
        shared: dict[str, Any] = {
            "settings": settings,
            "seed": seed,
            "device": device,
            "overwrite": overwrite,
            "show": show,
        }
        if recipe == "recorded":
            summary = movie_ros.train(data or Path(), folder, start_from=start_from, camera=camera, **shared)
        elif recipe == "fast":
            summary = upper.train_from_teacher(
                task or "", folder, teacher_file=teacher, start_from=start_from, **shared
            )
        else:
            summary = upper.train(task or "", folder, recipe=recipe, size=size or "reduced", data=data, **shared)
    print(f"Saved {folder}, with its curves. {summary}")


def _usual_recipe(task: str | None, data: Path | None) -> str:
    if data:
        return "recorded"
    return "tdmpc" if task and is_import_path(task) else "fast"


def _require_options(recipe: str, options: Mapping[str, object]) -> None:
    require_known("recipe", recipe, RECIPE_OPTIONS)
    taken = RECIPE_OPTIONS[recipe]
    if not options[taken[0]]:
        raise ConfigError(f"Recipe {recipe!r} needs --{taken[0]}.")
    for name, value in options.items():
        if value and name not in taken:
            suited = ", ".join(other for other, names in RECIPE_OPTIONS.items() if name in names)
            raise ConfigError(f"Recipe {recipe!r} takes no --{name}. Leave it out, or choose --recipe from: {suited}.")


def require_training_extra() -> None:
    if not find_spec("matplotlib"):
        raise ConfigError("Training draws curves with matplotlib: install the [train] extra.")
