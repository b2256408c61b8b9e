"""`movie-ros bench paper`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from movie_lab.cli.grid import Jobs, Names, require_grid
from movie_lab.papers.tables import TABLES, TRAININGS, VARIANTS, Table
from movie_ros.cli.console import Device, Overrides, progress_display
from movie_ros.core.errors import ConfigError, look_up, require_known
from movie_ros.core.names import MAX_SEED
from movie_ros.core.paths import absolute_path
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import shipped_models
from sim_bridge.tasks import is_installed
from sim_bridge.tasks.dmcontrol import DRQ_V2_RETURNS


def paper(
    name: Annotated[str, typer.Argument(metavar="TABLE", help=f"{', '.join(TABLES)}.")],
    task: Annotated[Names, typer.Option(help="Repeatable.", show_default="the table's")] = None,
    method: Annotated[Names, typer.Option(help="Repeatable.", show_default="the table's")] = None,
    seed: Annotated[
        list[int] | None, typer.Option(min=0, max=MAX_SEED, help="Repeatable.", show_default="the paper's")
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, show_default="the paper's")] = None,
    model: Annotated[Names, typer.Option(metavar="TASK=FOLDER", help="Instead of the shipped model.")] = None,
    size: Annotated[str, typer.Option(help="Of ViGMO's trainings: published or reduced.")] = "published",
    overrides: Overrides = None,
    out: Annotated[Path, typer.Option(help="A folder for TABLE.csv, TABLE.tex and the runs.")] = Path("out/paper"),
    jobs: Jobs = -1,
    device: Device = "auto",
    yes: Annotated[bool, typer.Option("--yes", help="Run without asking.")] = False,
) -> None:
    """Estimate the cost of one of the papers' tables, then run it. The same command resumes."""
    require_grid(jobs)
    from movie_lab.papers.protocol import Protocol
    from movie_lab.papers.running import run_table

    table = look_up("table", name, TABLES)
    models = {one: absolute_path(path) for one, path in split_pairs(model or []).items()}
    if models and table.paper == "vigmo":
        raise ConfigError(f"{name} trains its own models. Leave out --model.")
    tasks = _chosen("task", task, _runnable_tasks(table, models))
    for one in models:
        require_known("task for --model", one, tasks)
    methods = _chosen("method", method, [one for one in table.methods if one in VARIANTS | TRAININGS])
    seeds = list(dict.fromkeys(seed or table.seeds))
    settings = split_pairs(overrides or [])
    protocol = Protocol(table, tasks, methods, seeds, episodes or table.episodes, settings, models, out)
    print(run_table(name, protocol, size, jobs, device, _proceed if yes else _ask, progress_display))


def _proceed() -> None:
    """With --yes."""


def _ask() -> None:
    if not sys.stdin.isatty():
        raise ConfigError("Nothing was run. Add --yes to run it, or narrow it with --task, --seed or --episodes.")
    if not typer.confirm("Run it?"):
        raise typer.Exit


def _chosen(kind: str, asked: Sequence[str] | None, possible: Sequence[str]) -> list[str]:
    for one in asked or ():
        require_known(f"{kind} that this table can run", one, possible)
    return list(dict.fromkeys(asked or possible))


def _runnable_tasks(table: Table, models: Mapping[str, Path]) -> list[str]:
    tasks = dict.fromkeys(task for row in table.rows for task in row.tasks)
    installed = [task for task in tasks if is_installed(task)]
    if table.paper == "movie":
        return [task for task in installed if task in models or task in shipped_models()]
    by_reference = any(row.setting != "appearance" for row in table.rows)
    return [task for task in installed if task in DRQ_V2_RETURNS or not by_reference]
