"""Tables and recovery curves over many runs."""

import io
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from movie_ros.core.files import write_atomically
from movie_ros.recording.results import EpisodeResult, RunResult

Z_95 = 1.96
Key = tuple[str, str, str]  # task, shift, method variant


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    centre = successes + Z_95**2 / 2
    margin = Z_95 * math.sqrt(successes * (count - successes) / count + Z_95**2 / 4)
    return max((centre - margin) / (count + Z_95**2), 0.0), (centre + margin) / (count + Z_95**2)


def paired_interval(wins: int, losses: int, count: int) -> tuple[float, float]:
    """Agresti and Min's interval for a difference of paired proportions."""
    wins_plus = wins + 0.5
    losses_plus = losses + 0.5
    count_plus = count + 2
    difference = wins_plus - losses_plus
    margin = Z_95 * math.sqrt(wins_plus + losses_plus - difference**2 / count_plus)
    return max((difference - margin) / count_plus, -1.0), min((difference + margin) / count_plus, 1.0)


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """By the normal approximation, which is too narrow for a handful of values."""
    margin = Z_95 * stdev(values) / math.sqrt(len(values)) if len(values) > 1 else math.inf
    return fmean(values) - margin, fmean(values) + margin


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


@dataclass(frozen=True)
class Group:
    """One task, shift and method, over its seeds."""

    runs: list[RunResult]

    @property
    def episodes(self) -> dict[tuple[int, int], EpisodeResult]:
        return {(run.seed, index): episode for run in self.runs for index, episode in enumerate(run.episodes)}

    @property
    def scores(self) -> dict[tuple[int, int], float]:
        """By seed and episode: the return, or 100 for a success."""
        return {key: self._scale * self.runs[0].score_of(episode) for key, episode in self.episodes.items()}

    @property
    def score(self) -> float:
        return fmean(self.scores.values())

    @property
    def interval(self) -> tuple[float, float]:
        scores = list(self.scores.values())
        if self.runs[0].metric == "return":
            return mean_interval(scores)
        low, high = wilson_interval(scores.count(100), len(scores))
        return 100 * low, 100 * high

    @property
    def score_with_interval(self) -> str:
        low, high = self.interval
        return f"{self.score:.0f}" + (f" ({low:.0f} to {high:.0f})" if math.isfinite(high) else "")

    @property
    def adapt_ms_per_step(self) -> float:
        return 1e3 * sum(run.adapt_cpu_s for run in self.runs) / sum(one.steps for one in self.episodes.values())

    def gain_over(self, other: "Group") -> tuple[float, float]:
        """The 95% interval of the difference in score, on the episodes that both ran."""
        ours = self.scores
        theirs = other.scores
        changes = [ours[key] - theirs[key] for key in ours.keys() & theirs.keys()]
        if self.runs[0].metric == "return":
            return mean_interval(changes)
        low, high = paired_interval(changes.count(100), changes.count(-100), len(changes))
        return 100 * low, 100 * high

    @property
    def _scale(self) -> float:
        return 100.0 if self.runs[0].metric == "success" else 1.0


def grouped(variants_and_runs: Iterable[tuple[str, RunResult]]) -> dict[Key, Group]:
    runs = defaultdict(list)
    for variant, run in variants_and_runs:
        runs[run.task, run.shift, variant].append(run)
    return {key: Group(same) for key, same in runs.items()}


def _score_name(groups: dict[Key, Group]) -> str:
    metrics = {group.runs[0].metric for group in groups.values()}
    return " or ".join(name for metric, name in (("success", "Success, %"), ("return", "Return")) if metric in metrics)


def table(groups: dict[Key, Group]) -> str:
    rows = []
    for (task, shift, variant), group in groups.items():
        home = groups.get((task, "none", "none"))
        unadapted = groups.get((task, shift, "none"))
        retention = f"{100 * min(group.score / home.score, 1):.0f}" if home and home.score > 0 else ""
        gain = ""
        if unadapted and unadapted is not group:
            low, high = group.gain_over(unadapted)
            if math.isfinite(high):
                gain = f"{low:+.0f} to {high:+.0f}" + (" (loses)" if high < 0 else "")
        cost = f"{group.adapt_ms_per_step:.1f}"
        rows.append([task, shift, variant, str(len(group.episodes)), group.score_with_interval, retention, gain, cost])
    header = ["Task", "Shift", "Method", "Episodes", f"{_score_name(groups)} (95% interval)", "Retention, %"]
    return markdown_table([*header, "Paired gain over `none`, points", "Adaptation CPU, ms per step"], rows)


def save_curves(groups: dict[Key, Group], path: Path) -> None:
    """Score by episode, averaged over seeds: a panel per task and shift, a line per method."""
    from matplotlib.figure import Figure

    tasks, shifts, variants = (list(dict.fromkeys(key[part] for key in groups)) for part in range(3))
    figure = Figure(figsize=(4.5 * len(tasks), 0.6 + 1.8 * len(shifts)), layout="constrained")
    panels = figure.subplots(len(shifts), len(tasks), squeeze=False, sharex=True, sharey="col")
    for (task, shift, variant), group in groups.items():
        panel = panels[shifts.index(shift), tasks.index(task)]
        curve = np.reshape(list(group.scores.values()), (len(group.runs), -1)).mean(0)
        panel.plot(range(1, len(curve) + 1), curve, ".-", color=f"C{variants.index(variant)}", label=variant)
        panel.set_title(f"{task}\n{shift}", fontsize=7, parse_math=False)
        if group.runs[0].metric == "success":
            panel.set_ylim(-5, 105)
        panel.locator_params(axis="x", integer=True)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize=8)
    figure.supxlabel("episode")
    figure.supylabel(_score_name(groups))
    figure.savefig(picture := io.BytesIO(), format=path.suffix.removeprefix("."), dpi=90)
    write_atomically(path, picture.getvalue())
