"""Runs the trainings and cells that a published table still lacks, after saying what they will cost."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from movie_lab.grid import GridRun, run_cells, stale_note
from movie_lab.papers import export
from movie_lab.papers.cost import cells_cpu_s, episode_steps
from movie_lab.papers.protocol import Protocol, Training
from movie_lab.papers.tables import TRAININGS
from movie_lab.summary import markdown_table
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import claimed, write_together
from movie_ros.core.progress import Show
from movie_ros.model.catalog import CONFIG_FILE, read_config
from movie_ros.training.online.recipe import online_recipe
from sim_bridge.training import estimate_cost_s, train

Display = Callable[[], AbstractContextManager[Show]]
Trainings = Mapping[Training, Mapping[str, str]]  # with their settings


def run_table(
    name: str, protocol: Protocol, size: str, jobs: int, device: str, confirm: Callable[[], None], display: Display
) -> str:
    """Saves `name`.csv and .tex, and returns the table in Markdown. `confirm` raises if the cost is too high."""
    out = protocol.out
    extent = f"over {len(protocol.seeds)} seeds of {protocol.episodes} episodes"
    caption = f"{protocol.table.title}, {extent}. The paper's figures are in brackets."
    csv_file = out / f"{name}.csv"
    latex_file = out / f"{name}.tex"
    with claimed([csv_file, latex_file]):
        entries = _run(protocol, size, jobs, device, confirm, display)
        latex = export.as_latex(entries, caption)
        write_together({latex_file: latex.encode(), csv_file: export.as_csv(entries).encode()})
    header, *rows = export.as_lines(entries, "±")
    return f"{caption}\n\n{markdown_table(header, rows)}\nSaved {out / name}.csv and .tex."


def _run(
    protocol: Protocol, size: str, jobs: int, device: str, confirm: Callable[[], None], display: Display
) -> list[export.Entry]:
    out = protocol.out
    cells = protocol.cells()
    trainings = {one: _training_settings(one, size, protocol.settings) for one in protocol.trainings()}
    untrained = {
        one: settings for one, settings in trainings.items() if not _is_trained(one.folder(out), size, settings)
    }
    coming_models = {one.folder(out) for one in untrained}
    results = {cell: None if cell.model in coming_models else cell.finished(folder) for cell, folder in cells.items()}
    missing = [cell for cell, result in results.items() if not result]
    if untrained or missing:
        stale = stale_note(cell.path(cells[cell]) for cell in missing)
        print(f"{len(untrained)} trainings and {len(missing)} cells to run.{stale} Timing a few steps.", flush=True)
        cost_s = cells_cpu_s(cell for cell in missing if cell.model not in coming_models)
        cost_s += _trainings_cost_s(untrained, missing, out, size, device)
        print(f"That is about {cost_s / 3600:,.2f} hours on one core.", flush=True)
        confirm()
    with display() as show:
        for one, settings in untrained.items():
            folder = one.folder(out)
            if not _is_trained(folder, size, settings):  # tables share their models
                train(
                    one.task,
                    folder,
                    recipe="vigmo",
                    size=size,
                    settings=settings,
                    seed=one.seed,
                    device=device,
                    show=show,
                )
        for folder in dict.fromkeys(cells.values()):
            results.update(run_cells([cell for cell in missing if cells[cell] == folder], folder, jobs, show))
    return protocol.entries({cell: result for cell, result in results.items() if result})


def _trainings_cost_s(trainings: Trainings, cells: Sequence[GridRun], out: Path, size: str, device: str) -> float:
    """With the cells that wait for their models. One seed's pace stands for the others'."""
    paces: dict[tuple[str, str], tuple[float, float]] = {}
    cost_s = 0.0
    for one, settings in trainings.items():
        if (one.task, one.method) not in paces:
            paces[one.task, one.method] = estimate_cost_s(one.task, "vigmo", size, settings, device)
        training_s, step_s = paces[one.task, one.method]
        episodes = sum(cell.episodes for cell in cells if cell.model == one.folder(out))
        cost_s += training_s + step_s * episodes * episode_steps(one.task)
    return cost_s


def _training_settings(training: Training, size: str, given: Mapping[str, str]) -> dict[str, str]:
    published = training.published_settings(episode_steps(training.task)) if size == "published" else {}
    settings = {**published, **given, "vigmo": TRAININGS[training.method]}
    if settings["vigmo"] in ("off", "conv"):
        settings.pop("overlay_folder", None)
    return settings


def _is_trained(folder: Path, size: str, settings: Mapping[str, str]) -> bool:
    if not (folder / CONFIG_FILE).exists():
        return False
    config = read_config(folder)
    wanted = online_recipe("vigmo", size, episode_steps(config.task), settings).model_dump() | {"size": size}
    if any(config.training.get(key) != value for key, value in wanted.items()):
        raise ConfigError(f"{folder} was trained with other settings. Repeat them, or choose another --out.")
    return True
