"""`movie-ros bench paper`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from movie_ros.cli.bench_grid import Jobs, Names, require_grid
from movie_ros.cli.console import Device, Overrides, progress_display
from movie_ros.core.errors import ConfigError, look_up, require_known
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import CONFIG_FILE, read_config, shipped_models
from movie_ros.recording.summary import markdown_table
from sim_bridge.papers import export
from sim_bridge.papers.figures import DRQ_V2_RETURNS
from sim_bridge.papers.tables import TABLES, TRAININGS, VARIANTS, Table
from sim_bridge.tasks import is_installed

if TYPE_CHECKING:
    from sim_bridge.papers.protocol import Protocol, Training


def paper(
    name: Annotated[str, typer.Argument(metavar="TABLE", help=f"{', '.join(TABLES)}.")],
    task: Annotated[Names, typer.Option(help="Repeatable.", show_default="the table's")] = None,
    method: Annotated[Names, typer.Option(help="Repeatable.", show_default="the table's")] = None,
    seed: Annotated[list[int] | None, typer.Option(min=0, help="Repeatable.", show_default="the paper's")] = None,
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
    from sim_bridge.papers.protocol import Protocol

    table = look_up("table", name, TABLES)
    models = {one: Path(path).resolve() for one, path in split_pairs(model or []).items()}
    if models and table.paper == "vigmo":
        raise ConfigError(f"{name} trains its own models. Leave out --model.")
    tasks = _chosen("task", task, _runnable_tasks(table, models))
    for one in models:
        require_known("task for --model", one, tasks)
    methods = _chosen("method", method, [one for one in table.methods if one in VARIANTS | TRAININGS])
    seeds, settings = list(dict.fromkeys(seed or table.seeds)), split_pairs(overrides or [])
    protocol = Protocol(table, tasks, methods, seeds, episodes or table.episodes, settings, models, out)
    require_writable(out / f"{name}.csv")
    caption = (
        f"{table.title}, over {len(seeds)} seeds of {protocol.episodes} episodes. The paper's figures are in brackets."
    )
    entries = _run(protocol, size, jobs, device, yes)
    write_atomically(out / f"{name}.csv", export.as_csv(entries).encode())
    write_atomically(out / f"{name}.tex", export.as_latex(entries, caption).encode())
    header, *rows = export.as_lines(entries, "±")
    print(f"{caption}\n\n{markdown_table(header, rows)}\nSaved {out / name}.csv and .tex.")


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


def _run(protocol: "Protocol", size: str, jobs: int, device: str, yes: bool) -> list[export.Entry]:
    from movie_ros.cli.training_jobs import Job
    from sim_bridge.grid import run_cells
    from sim_bridge.papers.cost import cells_cpu_s, episode_steps

    out, cells = protocol.out, protocol.cells()
    settings = {one: _training_settings(one, size, protocol.settings) for one in protocol.trainings()}
    untrained = [one for one in settings if not _is_trained(one.folder(out), size, settings[one])]
    pending = {one.folder(out) for one in untrained}
    results = {cell: None if cell.model in pending else cell.finished(folder) for cell, folder in cells.items()}
    missing = [cell for cell, result in results.items() if not result]
    if untrained or missing:
        print(f"{len(untrained)} trainings and {len(missing)} cells to run. Timing a few steps.", flush=True)
        cost_s = cells_cpu_s(cell for cell in missing if cell.model not in pending)
        paces: dict[tuple[str, str], tuple[float, float]] = {}
        for one in untrained:
            if (one.task, one.method) not in paces:
                job = Job(one.folder(out), one.seed, device, settings[one], lambda *_: None)
                paces[one.task, one.method] = job.online_cost_s(one.task, "vigmo", size)
            training_s, step_s = paces[one.task, one.method]
            episodes = sum(cell.episodes for cell in missing if cell.model == one.folder(out))
            cost_s += training_s + step_s * episodes * episode_steps(one.task)
        print(f"That is about {cost_s / 3600:,.2f} hours on one core.", flush=True)
        if not yes and not sys.stdin.isatty():
            raise ConfigError("Nothing was run. Add --yes to run it, or narrow it with --task, --seed or --episodes.")
        if not yes and not typer.confirm("Run it?"):
            raise typer.Exit
    with progress_display() as show:
        for one in untrained:
            Job(one.folder(out), one.seed, device, settings[one], show).online(one.task, "vigmo", size, None)
        for folder in dict.fromkeys(cells.values()):
            results.update(run_cells([cell for cell in missing if cells[cell] == folder], folder, jobs, show))
    return protocol.entries({cell: result for cell, result in results.items() if result})


def _training_settings(training: "Training", size: str, given: Mapping[str, str]) -> dict[str, str]:
    from sim_bridge.papers.cost import episode_steps

    published = training.published_settings(episode_steps(training.task)) if size == "published" else {}
    settings = {**published, **given, "vigmo": TRAININGS[training.method]}
    if settings["vigmo"] in ("off", "conv"):
        settings.pop("overlay_folder", None)
    return settings


def _is_trained(folder: Path, size: str, settings: Mapping[str, str]) -> bool:
    from movie_ros.training.online.recipe import online_recipe
    from sim_bridge.papers.cost import episode_steps

    if not (folder / CONFIG_FILE).exists():
        return False
    config = read_config(folder)
    wanted = online_recipe("vigmo", size, episode_steps(config.task), settings).model_dump() | {"size": size}
    if any(config.training.get(key) != value for key, value in wanted.items()):
        raise ConfigError(f"{folder} was trained with other settings. Repeat them, or choose another --out.")
    return True
