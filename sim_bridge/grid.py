"""Tasks x shifts x methods x seeds, one result file per cell."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed
from pydantic import ValidationError

from movie_ros.core.settings import split_list
from movie_ros.recording.results import RunResult
from sim_bridge.evaluation import evaluate, plan_run


def _file_name(text: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9.-]+", "_", text)[:60]
    return plain if plain == text else f"{plain}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def split_variant(variant: str) -> tuple[str, dict[str, str]]:
    method, _, settings = variant.partition(",")
    return method, split_list(settings)


@dataclass(frozen=True)
class Cell:
    task: str
    shift: str
    variant: str  # a method, then perhaps settings: `live,search=false`
    seed: int
    episodes: int
    shift_at: tuple[str, ...]
    model: Path | None
    backend: str

    def path(self, folder: Path) -> Path:
        return folder / _file_name(self.task) / _file_name(self.shift) / f"{_file_name(self.variant)}.{self.seed}.json"

    def run(self) -> RunResult:
        method, settings = split_variant(self.variant)
        return evaluate(
            self.task,
            shift=self.shift,
            method=method,
            episodes=self.episodes,
            seed=self.seed,
            model=self.model,
            shift_at=self.shift_at,
            settings=settings,
            backend=self.backend,
        )

    def finished(self, folder: Path) -> RunResult | None:
        """The stored result, if it is whole and of this model and these settings. Checks the cell as it goes."""
        method, settings = split_variant(self.variant)
        plan = plan_run(self.task, self.shift, method, self.episodes, self.model, self.shift_at, settings)
        try:
            stored = RunResult.model_validate_json(self.path(folder).read_bytes())
        except (OSError, ValidationError):
            return None
        wanted = True, self.episodes, plan.model_hash, plan.record | {"device": "cpu", "backend": self.backend}
        # A setting that is newer than the file was at its default.
        had = {key: value for key, value in plan.record.items() if key not in settings} | stored.settings
        return stored if (stored.complete, len(stored.episodes), stored.model_hash, had) == wanted else None


def run_cells(
    cells: Sequence[Cell], folder: Path, jobs: int, show: Callable[[str, float, str], None]
) -> Iterator[tuple[Cell, RunResult]]:
    """On joblib's current back end. Results are saved here, so workers need no shared folder."""
    finished = Parallel(jobs, return_as="generator_unordered", batch_size=1)(map(delayed(_run), cells))
    for done, (cell, result) in enumerate(finished, 1):
        result.save(cell.path(folder))
        show("cells", done / len(cells), f"{done} of {len(cells)}")
        yield cell, result


def _run(cell: Cell) -> tuple[Cell, RunResult]:
    return cell, cell.run()
