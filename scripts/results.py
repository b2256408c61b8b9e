"""Rewrites the tables in docs/results.md from models/ and results/. With --check, only compares."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from movie_ros.adaptation.settings import METHODS
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.recording.results import RunResult
from movie_ros.recording.summary import Group, Key, grouped, markdown_table

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/results.md"
FOUR_SHIFTS = ("novel", "moving", "shaking", "fov")
TASKS = ("xarm-reach", "xarm-push")


def load(name: str) -> dict[Key, Group]:
    def variant(run: RunResult) -> str:
        changed = [
            f"{key}={run.settings[key]}" for key, usual in METHODS[run.method].defaults if run.settings[key] != usual
        ]
        return ",".join([run.method, *changed])

    runs = (
        RunResult.model_validate_json(file.read_bytes()) for file in sorted(ROOT.glob(f"results/{name}/*/*/*.json"))
    )
    return grouped((variant(run), run) for run in runs)


def short(shift: str) -> str:
    return re.sub(r"pose:|_deg|_scale", "", shift).replace("=", " ").replace(",", ", ")


def success_table(name: str, averaged: Sequence[str] | None = None) -> str:
    """A row per shift and a column per task and method, then the mean and its retention."""
    groups = load(name)
    homes = load("shifts") | groups
    order = ["none", "movie", "warm", "live"]
    variants = sorted({key[2] for key in groups}, key=lambda one: (order.index(one.split(",")[0]), one))
    columns = [(task, variant) for task in TASKS for variant in variants]
    named = ["none", *FOUR_SHIFTS]
    shifts = sorted({key[1] for key in groups}, key=lambda one: (named.index(one) if one in named else 9, one))

    def cell(task: str, shift: str, variant: str) -> str:
        if not (group := groups.get((task, shift, variant))):
            return ""
        unadapted = groups.get((task, shift, "none"))
        return f"{100 * group.score:.0f}" + (" (loses)" if unadapted and group.gain_over(unadapted)[1] < 0 else "")

    rows = [[short(shift), *(cell(task, shift, variant) for task, variant in columns)] for shift in shifts]
    if averaged is not None:
        means = [mean(groups[task, shift, variant].score for shift in averaged or shifts) for task, variant in columns]
        kept = [score / homes[task, "none", "none"].score for score, (task, _) in zip(means, columns, strict=True)]
        label = "of the four shifts" if averaged else ""
        rows.append([f"**Mean {label}".strip() + "**", *(f"**{100 * score:.0f}**" for score in means)])
        rows.append(["**Its retention**", *(f"**{100 * score:.0f}**" for score in kept)])
    costs = [
        max(group.adapt_ms_per_step for key, group in groups.items() if (key[0], key[2]) == column)
        for column in columns
    ]
    rows.append(["Most CPU in a row, ms per step", *(f"{cost:.0f}" for cost in costs)])
    counts = " or ".join(map(str, sorted({len(group.episodes) for group in groups.values()})))
    header = [f"Success, % of {counts} episodes", *(f"{task.removeprefix('xarm-')} `{one}`" for task, one in columns)]
    return markdown_table(header, rows)


def models_table() -> str:
    rows = []
    for task in TASKS:
        config = read_config(shipped_models()[task])
        scores = [f"{config.score[name]:.0%}" for name in ("planner", "policy_head", "scrambled_dynamics")]
        rows.append([f"`{task}`", *scores, f"{config.training['cpu_minutes']:.0f}"])
    return markdown_table(
        ["Model", "Planner", "Policy head alone", "Scrambled dynamics", "Training, CPU minutes"], rows
    )


def speed_table() -> str:
    figures = json.loads((ROOT / "results/speed.json").read_text())
    planner, rows = figures["planner"], []
    for backend in ("torch", "onnx"):
        times = (f"{planner[backend][key]:.1f}" for key in ("p50_ms", "p99_ms"))
        rows.append([f"Planning alone ({planner['gflop']:.2f} GFLOP), `{backend}`", *times, "", ""])
    for method, run in figures["nodes"].items():
        times = (f"{run[key]:.1f}" for key in ("p50_ms", "p99_ms"))
        counts = str(run["swaps"]), f"{run['unanswered_frames']} of {run['frames']}"
        rows.append([f"Frame to action, `{run['backend']}`, while `{method}` learns", *times, *counts])
    return markdown_table(["", "p50, ms", "p99, ms", "Swaps", "Frames unanswered"], rows)


def knocks_table() -> str:
    runs = [run for group in load("knocks").values() for run in group.runs]
    rows = [
        [event, *(f"{100 * mean(run.episodes[start + later].success for run in runs):.0f}" for later in range(3))]
        for event, start in (("a knock", 1), ("a second knock", 4), ("the return to the training view", 7))
    ]
    return markdown_table([f"Success, % of {len(runs)} trials, after", "First episode", "Second", "Third"], rows)


def monitor_table() -> str:
    episodes = [
        episode
        for folder in sorted(ROOT.glob("results/*/"))
        if folder.name not in ("plain", "ablations")
        for (_, _, variant), group in load(folder.name).items()
        if variant == "live"
        for episode in group.episodes.values()
    ]
    rows = []
    for shift in ("none", "occluder", "clutter", "daylight"):
        if flags := [bool(episode.view_shifted) for episode in episodes if episode.shift == shift]:
            rows.append([f"Shift `{shift}`", str(len(flags)), f"{sum(flags)} ended with `view_shifted`"])
    for state in ("steady", "recovered", "recovering", "unrecoverable"):
        if wins := [episode.success for episode in episodes if episode.adaptation_state == state]:
            rows.append([f"Ended in state `{state}`", str(len(wins)), f"{1 - mean(wins):.1%} failed"])
    return markdown_table(["Episodes of `live`", "Count", "Of which"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "models": models_table,
    "shifts": partial(success_table, "shifts", FOUR_SHIFTS),
    "plain": partial(success_table, "plain", FOUR_SHIFTS),
    "poses": partial(success_table, "poses", ()),
    "far": partial(success_table, "far", ()),
    **{name: partial(success_table, name) for name in ("ablations", "distractions", "unchanged")},
    "knocks": knocks_table,
    "monitor": monitor_table,
    "speed": speed_table,
}


def main() -> None:
    old = PAGE.read_text("utf-8")
    new = re.sub(
        r"<!-- (\w+) -->\n.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n{TABLES[found[1]]()}<!-- end -->",
        old,
        flags=re.DOTALL,
    )
    if "--check" not in sys.argv:
        PAGE.write_text(new, "utf-8")
    elif new != old:
        sys.exit(f"{PAGE} does not match the result files. Run scripts/measure.")


if __name__ == "__main__":
    main()
