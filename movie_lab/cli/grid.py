"""`movie-ros bench grid`."""

import itertools
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import progress_display
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.names import MAX_SEED
from movie_ros.core.paths import absolute_path
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import NO_REFERENCE, shipped_models
from sim_bridge.shifts import FOUR_SHIFTS
from sim_bridge.tasks import is_installed

Names = list[str] | None
Jobs = Annotated[int, typer.Option(help="Cells at once; -1 is one per core.")]
MAX_JOBS = 4096
PAPER_SHIFTS = "none", *FOUR_SHIFTS


def grid(
    task: Annotated[Names, typer.Option(help="Repeatable.", show_default="all that are installed")] = None,
    shift: Annotated[Names, typer.Option(help="Repeatable.", show_default=" ".join(PAPER_SHIFTS))] = None,
    method: Annotated[
        Names, typer.Option(help="Repeatable; settings may follow: live,search=false.", show_default="none warm live")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(min=0, max=MAX_SEED, help="Repeatable.", show_default="0 1 2")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 20,
    shift_at: Annotated[Names, typer.Option(metavar="EPISODE:SHIFT", help="Repeatable; for every cell.")] = None,
    model: Annotated[Names, typer.Option(metavar="TASK=FOLDER", help="Instead of the shipped model.")] = None,
    reference: Annotated[
        Names, typer.Option(metavar="TASK=FOLDER", help="Puts its corrector before the model.")
    ] = None,
    out: Annotated[Path, typer.Option(help="A folder for result files, table.md and curves.png.")] = Path("out/grid"),
    jobs: Jobs = -1,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    backend: Annotated[str, typer.Option(help="onnx or torch.")] = "onnx",
) -> None:
    """Evaluate tasks x shifts x methods x seeds. Finished cells are kept, so the same command resumes."""
    require_grid(jobs)
    from movie_lab.grid import GridRun
    from movie_lab.grid_report import run_grid

    require_known("back end", backend, ("onnx", "torch"))
    tasks = task or list(filter(is_installed, shipped_models()))
    models = _folders("--model", model, tasks)
    references = _folders("--reference", reference, tasks)
    axes = itertools.product(tasks, shift or PAPER_SHIFTS, method or ["none", "warm", "live"], seed or [0, 1, 2])
    cells = [
        GridRun(*place, episodes, tuple(shift_at or ()), models.get(place[0]), backend, references.get(place[0]))
        for place in axes
    ]
    print(run_grid(cells, out, jobs, dask, progress_display))


def _folders(option: str, pairs: Names, tasks: list[str]) -> dict[str, Path]:
    paths = split_pairs(pairs or [])
    for name in paths:
        require_known(f"task for {option}", name, tasks)
    return {name: Path(path) if path == NO_REFERENCE else absolute_path(path) for name, path in paths.items()}


def require_grid(jobs: int) -> None:
    if not (find_spec("joblib") and find_spec("matplotlib")):
        raise ConfigError("The grid needs joblib and matplotlib: install the [sim] extra.")
    if jobs == 0 or jobs > MAX_JOBS:
        raise ConfigError(f"--jobs must be from 1 to {MAX_JOBS}, or -1 for one per core.")
