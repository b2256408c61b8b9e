"""Reads the committed result files."""

from pathlib import Path

from movie_ros.adaptation.settings import METHODS
from movie_ros.recording.results import RunResult
from movie_ros.recording.summary import Group, Key, grouped

ROOT = Path(__file__).resolve().parents[1]


def load(*names: str) -> dict[Key, Group]:
    def variant(run: RunResult) -> str:
        changed = [
            f"{key}={run.settings[key]}" for key, usual in METHODS[run.method].defaults if run.settings[key] != usual
        ]
        return ",".join([run.method, *changed])

    files = [file for name in names for file in sorted(ROOT.glob(f"results/{name}/*/*/*.json"))]
    return grouped((variant(run), run) for run in (RunResult.model_validate_json(file.read_bytes()) for file in files))


def loses(group: Group, unadapted: Group | None) -> bool:
    return unadapted is not None and group.gain_over(unadapted)[1] < 0
