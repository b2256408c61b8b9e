"""The trainings and cells behind a published table, and the table that their results make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import cast

from movie_lab.grid import GridRun, split_variant
from movie_lab.papers.export import Entry
from movie_lab.papers.figures import domain_of, published
from movie_lab.papers.tables import (
    DOMAIN_SETTINGS,
    MOVIES_METHODS,
    TRAININGS,
    VARIANTS,
    VIGMO_TRAINING_EPISODES,
    Row,
    Table,
    shifts_of,
)
from movie_lab.summary import Group
from movie_ros.model.catalog import NO_REFERENCE, read_config
from movie_ros.recording.results import RunResult

NO_CORRECTOR = Path(NO_REFERENCE)  # the papers have pictures alone


@dataclass(frozen=True)
class Training:
    task: str
    method: str
    seed: int

    def folder(self, out: Path) -> Path:
        return out / "models" / self.task / f"{self.method}.{self.seed}"

    def published_settings(self, episode_steps: int) -> dict[str, str]:
        domain = domain_of(self.task)
        return {
            "steps": str(VIGMO_TRAINING_EPISODES[domain] * episode_steps),
            "seed_steps": "1250" if domain == "robosuite" else "2500",
            "batch": "512" if self.task.startswith("walker") else "256",
        }


@dataclass(frozen=True)
class Protocol:
    table: Table
    tasks: Sequence[str]  # those to run; a figure that needs another stays empty
    methods: Sequence[str]
    seeds: Sequence[int]
    episodes: int
    settings: Mapping[str, str]  # over the published ones: of MoVie's methods, or of ViGMO's trainings
    models: Mapping[str, Path]
    out: Path

    def trainings(self) -> list[Training]:
        wanted = (Training(task, method, seed) for task, _, method, seed in self._places() if method in TRAININGS)
        return list(dict.fromkeys(wanted))

    def cells(self) -> dict[GridRun, Path]:
        """With the folder that each is kept in. Tables share them."""
        return {
            cell: self.out / "cells" / (method if method in TRAININGS else "")
            for task, setting, method, seed in self._places()
            for cell in self._cells(task, setting, method, seed)
        }

    def entries(self, results: Mapping[GridRun, RunResult]) -> list[Entry]:
        return [self._entry(row, method, results) for row in self.table.rows for method in self.table.methods]

    def _places(self) -> Iterator[tuple[str, str, str, int]]:
        for row in self.table.rows:
            for task in filter(self.tasks.__contains__, row.tasks):
                yield from ((task, row.setting, method, seed) for method in self.methods for seed in self.seeds)

    def _cells(self, task: str, setting: str, method: str, seed: int) -> list[GridRun]:
        name, settings = split_variant(VARIANTS.get(method, "none"))
        if name in MOVIES_METHODS:
            settings = {**DOMAIN_SETTINGS.get(domain_of(task), {}), **self.settings, **settings}
        variant = ",".join([name, *map("=".join, settings.items())])
        model = Training(task, method, seed).folder(self.out) if method in TRAININGS else self.models.get(task)
        backend = "torch" if "dynamics_rate" in settings else "onnx"
        return [
            GridRun(task, shift, variant, seed, self.episodes, (), model, backend, NO_CORRECTOR)
            for shift in shifts_of(task, setting)
        ]

    def _entry(self, row: Row, method: str, results: Mapping[GridRun, RunResult]) -> Entry:
        quoted = [published(self.table.paper).get((task, row.setting, method)) for task in row.tasks]
        paper = None if None in quoted else fmean(cast(list[float], quoted))
        if method not in self.methods or not set(row.tasks) <= set(self.tasks):
            return Entry(row.label, method, None, None, 0, paper)
        by_seed = [
            fmean(self._figure(task, row.setting, method, seed, results) for task in row.tasks) for seed in self.seeds
        ]
        return Entry(row.label, method, fmean(by_seed), stdev(by_seed) if by_seed[1:] else None, len(by_seed), paper)

    def _figure(self, task: str, setting: str, method: str, seed: int, results: Mapping[GridRun, RunResult]) -> float:
        if cells := self._cells(task, setting, method, seed):
            return fmean(Group([results[cell]]).score for cell in cells)
        score = read_config(Training(task, method, seed).folder(self.out)).score
        reached = cast(dict[str, int | None], score["episodes_to_percent_of_drq_v2"])
        return reached[setting.removeprefix("episodes_to_")] or VIGMO_TRAINING_EPISODES[domain_of(task)]
