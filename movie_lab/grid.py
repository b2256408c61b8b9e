"""Tasks x shifts x methods x seeds, one result file per cell."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed

from movie_lab.sources import code_sha256
from movie_ros.core.errors import ConfigError
from movie_ros.core.plugins import is_import_path, is_plugin
from movie_ros.core.progress import Show
from movie_ros.core.settings import split_list
from movie_ros.recording.results import RunResult
from sim_bridge.evaluation import evaluate, plan_run
from sim_bridge.shifts.schedule import Schedule


def _file_name(text: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9.-]+", "_", text)[:60]
    return plain if plain == text else f"{plain}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def split_variant(variant: str) -> tuple[str, dict[str, str]]:
    method, _, settings = variant.partition(",")
    return method, split_list(settings)


@dataclass(frozen=True)
class GridRun:
    task: str
    shift: str
    variant: str  # a method, then perhaps settings: `live,search=false`
    seed: int
    episodes: int
    shift_at: tuple[str, ...]
    model: Path | None
    backend: str
    reference: Path | None = None

    def path(self, folder: Path) -> Path:
        """A run never takes the place of a longer one."""
        usual = folder / _file_name(self.task) / _file_name(self.shift) / f"{_file_name(self.variant)}.{self.seed}.json"
        stored = _stored(usual)
        if stored and len(stored.episodes) > self.episodes:
            return usual.parent / f"{self.episodes}-episodes" / usual.name
        return usual

    def run(self) -> RunResult:
        method, settings = split_variant(self.variant)
        code = self._code_sha256()
        result = evaluate(
            self.task,
            shift=self.shift,
            method=method,
            episodes=self.episodes,
            seed=self.seed,
            model=self.model,
            shift_at=self.shift_at,
            settings=settings,
            backend=self.backend,
            reference=self.reference,
        )
        result.settings["code_sha256"] = code
        return result

    def finished(self, folder: Path) -> RunResult | None:
        """The stored result, if it is whole and of this model, code and settings. Checks the cell as it goes."""
        method, settings = split_variant(self.variant)
        plan = plan_run(
            self.task, self.shift, method, self.episodes, self.model, self.shift_at, settings, self.reference
        )
        stored = _stored(self.path(folder))
        if stored is None:
            return None
        record = plan.record | {"device": "cpu", "backend": self.backend, "code_sha256": self._code_sha256()}
        found = stored.complete, len(stored.episodes), stored.model_hash, stored.settings
        return stored if found == (True, self.episodes, plan.model_hash, record) else None

    def _code_sha256(self) -> str:
        method, _ = split_variant(self.variant)
        schedule = Schedule(self.shift, self.shift_at, self.episodes)
        modules = [type(part).__module__ for shift in schedule for part in shift.parts]
        if is_plugin(method):
            modules.append(method.partition(":")[0])
        if is_import_path(self.task):
            modules.append(self.task.partition(":")[0])
        return code_sha256(modules)


def _stored(path: Path) -> RunResult | None:
    try:
        return RunResult.load(path)
    except (OSError, ValueError, RecursionError, ConfigError):
        return None


def stale_note(paths: Iterable[Path]) -> str:
    """A sentence to append, given where the cells that are to run will be saved."""
    count = sum(path.exists() for path in paths)
    return f" {count} will replace results of other code, models or settings, or of fewer episodes." if count else ""


def run_cells(cells: Sequence[GridRun], folder: Path, jobs: int, show: Show) -> Iterator[tuple[GridRun, RunResult]]:
    """On joblib's current back end. Results are saved here, so workers need no shared folder."""
    finished = Parallel(jobs, return_as="generator_unordered", batch_size=1)(map(delayed(_run), cells))
    for done, (cell, result) in enumerate(finished, 1):
        result.save(cell.path(folder))
        show("cells", done / len(cells), f"{done} of {len(cells)}")
        yield cell, result


def _run(cell: GridRun) -> tuple[GridRun, RunResult]:
    return cell, cell.run()
