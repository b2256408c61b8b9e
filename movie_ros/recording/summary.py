"""Tables and recovery curves over many runs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from movie_ros.recording.results import EpisodeResult, RunResult, success_rate

Z_95 = 1.96
Key = tuple[str, str, str]  # task, shift, method variant


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    centre = successes + Z_95**2 / 2
    margin = Z_95 * math.sqrt(successes * (count - successes) / count + Z_95**2 / 4)
    return max((centre - margin) / (count + Z_95**2), 0.0), (centre + margin) / (count + Z_95**2)


def paired_interval(wins: int, losses: int, count: int) -> tuple[float, float]:
    """Agresti and Min's interval for a difference of paired proportions."""
    wins_plus, losses_plus, count_plus = wins + 0.5, losses + 0.5, count + 2
    difference = wins_plus - losses_plus
    margin = Z_95 * math.sqrt(wins_plus + losses_plus - difference**2 / count_plus)
    return max((difference - margin) / count_plus, -1.0), min((difference + margin) / count_plus, 1.0)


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
    def score(self) -> float:
        return success_rate(list(self.episodes.values()))

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(sum(episode.success for episode in self.episodes.values()), len(self.episodes))

    @property
    def adapt_ms_per_step(self) -> float:
        return 1e3 * sum(run.adapt_cpu_s for run in self.runs) / sum(one.steps for one in self.episodes.values())

    def gain_over(self, other: "Group") -> tuple[float, float]:
        """The 95% interval of the difference in success, on the episodes that both ran."""
        ours, theirs = self.episodes, other.episodes
        changes = [ours[key].success - theirs[key].success for key in ours.keys() & theirs.keys()]
        return paired_interval(changes.count(1), changes.count(-1), len(changes))


def grouped(variants_and_runs: Iterable[tuple[str, RunResult]]) -> dict[Key, Group]:
    runs = defaultdict(list)
    for variant, run in variants_and_runs:
        runs[run.task, run.shift, variant].append(run)
    return {key: Group(same) for key, same in runs.items()}


def table(groups: dict[Key, Group]) -> str:
    rows = []
    for (task, shift, variant), group in groups.items():
        home, unadapted = groups.get((task, "none", "none")), groups.get((task, shift, "none"))
        retention = f"{100 * group.score / home.score:.0f}" if home and home.score else ""
        gain = ""
        if unadapted and unadapted is not group:
            low, high = group.gain_over(unadapted)
            gain = f"{100 * low:+.0f} to {100 * high:+.0f}" + (" (loses)" if high < 0 else "")
        low, high = group.interval
        success = f"{100 * group.score:.0f} ({100 * low:.0f} to {100 * high:.0f})"
        cost = f"{group.adapt_ms_per_step:.1f}"
        rows.append([task, shift, variant, str(len(group.episodes)), success, retention, gain, cost])
    header = ["Task", "Shift", "Method", "Episodes", "Success, % (95% interval)", "Retention, %"]
    return markdown_table([*header, "Paired gain over `none`, points", "Adaptation CPU, ms per step"], rows)


def save_curves(groups: dict[Key, Group], path: Path) -> None:
    """Success by episode, averaged over seeds: a panel per task and shift, a line per method."""
    from matplotlib.figure import Figure

    tasks, shifts, variants = (list(dict.fromkeys(key[part] for key in groups)) for part in range(3))
    figure = Figure(figsize=(4.5 * len(tasks), 0.6 + 1.8 * len(shifts)), layout="constrained")
    panels = figure.subplots(len(shifts), len(tasks), squeeze=False, sharex=True, sharey=True)
    for (task, shift, variant), group in groups.items():
        panel = panels[shifts.index(shift), tasks.index(task)]
        curve = 100 * np.mean([[episode.success for episode in run.episodes] for run in group.runs], axis=0)
        panel.plot(range(1, len(curve) + 1), curve, ".-", color=f"C{variants.index(variant)}", label=variant)
        panel.set_title(f"{task}\n{shift}", fontsize=7, parse_math=False)
        panel.set_ylim(-5, 105)
        panel.locator_params(axis="x", integer=True)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize=8)
    figure.supxlabel("episode")
    figure.supylabel("success, %")
    figure.savefig(path, dpi=90)
