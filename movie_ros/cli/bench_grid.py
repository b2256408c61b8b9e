"""`movie-ros bench grid`."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import progress_display
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import shipped_models
from movie_ros.recording import summary
from sim_bridge.papers.tables import FOUR_SHIFTS
from sim_bridge.tasks import is_installed

Names = list[str] | None
Jobs = Annotated[int, typer.Option(help="Cells at once; -1 is one per core.")]
PAPER_SHIFTS = "none", *FOUR_SHIFTS


def grid(
    task: Annotated[Names, typer.Option(help="Repeatable.", show_default="all that are installed")] = None,
    shift: Annotated[Names, typer.Option(help="Repeatable.", show_default=" ".join(PAPER_SHIFTS))] = None,
    method: Annotated[
        Names, typer.Option(help="Repeatable; settings may follow: live,search=false.", show_default="none warm live")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(min=0, help="Repeatable.", show_default="0 1 2")] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 20,
    shift_at: Annotated[Names, typer.Option(metavar="EPISODE:SHIFT", help="Repeatable; for every cell.")] = None,
    model: Annotated[Names, typer.Option(metavar="TASK=FOLDER", help="Instead of the shipped model.")] = None,
    out: Annotated[Path, typer.Option(help="A folder for result files, table.md and curves.png.")] = Path("out/grid"),
    jobs: Jobs = -1,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
    backend: Annotated[str, typer.Option(help="onnx or torch.")] = "onnx",
) -> None:
    """Evaluate tasks x shifts x methods x seeds. Finished cells are kept, so the same command resumes."""
    require_grid(jobs)
    from sim_bridge.grid import Cell, run_cells

    require_known("back end", backend, ("onnx", "torch"))
    tasks, models = (
        task or list(filter(is_installed, shipped_models())),
        {name: Path(path).resolve() for name, path in split_pairs(model or []).items()},
    )
    for name in models:
        require_known("task for --model", name, tasks)
    require_writable(out / "table.md")
    axes = itertools.product(tasks, shift or PAPER_SHIFTS, method or ["none", "warm", "live"], seed or [0, 1, 2])
    cells = [Cell(*place, episodes, tuple(shift_at or ()), models.get(place[0]), backend) for place in axes]
    results = {cell: cell.finished(out) for cell in cells}
    missing = [cell for cell, result in results.items() if result is None]
    print(f"{len(results)} cells, {len(missing)} to run.", flush=True)
    with _cluster(dask), progress_display() as show:
        results.update(run_cells(missing, out, jobs, show))
    groups = summary.grouped((cell.variant, result) for cell, result in results.items() if result)
    text = summary.table(groups)
    write_atomically(out / "table.md", text.encode())
    summary.save_curves(groups, out / "curves.png")
    print(text)


def require_grid(jobs: int) -> None:
    if not (find_spec("joblib") and find_spec("matplotlib")):
        raise ConfigError("The grid needs joblib and matplotlib: install the [sim] extra.")
    if jobs == 0:
        raise ConfigError("--jobs must be at least 1, or -1 for one per core.")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    if not find_spec("distributed"):
        raise ConfigError("--dask needs Dask: pip install 'dask[distributed]'.")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ConfigError(f"No Dask scheduler answers at {address!r}: {error}") from None
    with client, parallel_config("dask"):
        yield
