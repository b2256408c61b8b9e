"""Runs what a grid still lacks, here or on a Dask cluster, and writes its table and curves."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path

from movie_lab import summary
from movie_lab.grid import GridRun, run_cells, stale_note
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.progress import Show


def run_grid(
    cells: Sequence[GridRun],
    out: Path,
    jobs: int,
    dask: str | None,
    display: Callable[[], AbstractContextManager[Show]],
) -> str:
    """Returns the table, in Markdown."""
    with claimed([out / "table.md", out / "curves.png"]):
        results = {cell: cell.finished(out) for cell in cells}
        missing = [cell for cell, result in results.items() if result is None]
        stale = stale_note(cell.path(out) for cell in missing)
        print(f"{len(results)} cells, {len(missing)} to run.{stale}", flush=True)
        with _cluster(dask), display() as show:
            results.update(run_cells(missing, out, jobs, show))
        groups = summary.grouped((cell.variant, result) for cell, result in results.items() if result)
        text = summary.table(groups)
        write_atomically(out / "table.md", text.encode())
        summary.save_curves(groups, out / "curves.png")
    return text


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
