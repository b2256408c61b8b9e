"""Reads the committed result files."""

import json
import re
from pathlib import Path
from typing import Any

from movie_lab.summary import Group, Key, grouped
from movie_ros.adaptation.settings import METHODS
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.recording.results import RunResult

ROOT = Path(__file__).resolve().parents[2]


def load(*names: str) -> dict[Key, Group]:
    def variant(run: RunResult) -> str:
        changed = [
            f"{key}={run.settings[key]}" for key, usual in METHODS[run.method].defaults if run.settings[key] != usual
        ]
        return ",".join([run.method, *changed])

    files = [file for name in names for file in sorted(ROOT.glob(f"results/{name}/*/*/*.json"))]
    return grouped((variant(run), run) for run in map(RunResult.load, files))


def short(shift: str) -> str:
    return re.sub(r"pose:|_deg|_scale", "", shift).replace("=", " ").replace(",", ", ")


def loses(group: Group, unadapted: Group | None) -> bool:
    return unadapted is not None and group.gain_over(unadapted)[1] < 0


def read_figures(name: str) -> Any:
    """A JSON file of `results/`."""
    return json.loads((ROOT / f"results/{name}.json").read_bytes())


def solved_counts(rehearsal: dict[str, Any]) -> list[str]:
    """For each view, in the order in which they were run."""
    return [f"{sum(jobs)} of {len(jobs)}" for jobs in rehearsal["solved"].values()]


def model_figures(task: str) -> dict[str, Any]:
    """A shipped model's scores, and how it was trained."""
    config = read_config(shipped_models()[task])
    return config.training | config.score


def score_of(group: Group | None) -> float | None:
    return group.score if group else None
