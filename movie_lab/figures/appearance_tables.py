"""The tables of ViGMO's training, beside the paper's figures. A cell that was not run is empty."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from movie_lab.figures.paper_tables import kept_percent, mean_of_all, score, text, with_interval
from movie_lab.figures.runs import ROOT, load, read_figures, score_of
from movie_lab.papers.figures import published
from movie_lab.summary import Group, Key, markdown_table, mean_interval
from sim_bridge.shifts.appearance import APPEARANCES, LEVELS

VIGMO = published("vigmo")
TRAININGS = "off", "full", "const_aug", "conv", "curl", "mixing_only"
PAPERS_NAMES = {"off": "tdmpc2", "full": "vigmo"}
EFFICIENCY_PERCENTS = "25", "50", "75"


@dataclass(frozen=True)
class Column:
    """A task, and how its model was trained."""

    task: str
    training: str
    groups: dict[Key, Group]

    def score(self, shift: str) -> float | None:
        return score(self.groups, self.task, shift, "none")

    @property
    def shifted_mean(self) -> float | None:
        return mean_of_all(map(self.score, APPEARANCES))

    @property
    def retention(self) -> float | None:
        return kept_percent(map(self.score, APPEARANCES), self.score("none"))

    @property
    def interval(self) -> str:
        """The shifts share their start states, so an episode's mean over them is one sample."""
        if not self.shifted_mean:
            return ""
        runs = [self.groups[self.task, shift, "none"].scores.values() for shift in APPEARANCES]
        return "{:.0f} to {:.0f}".format(*mean_interval([mean(same) for same in zip(*runs, strict=True)]))

    def quoted(self, setting: str) -> str:
        return text(VIGMO.get((self.task, setting, PAPERS_NAMES.get(self.training, self.training))))


def _columns(name: str) -> list[Column]:
    folders = sorted(ROOT.glob(f"results/{name}/*/*/"), key=lambda one: (one.name, TRAININGS.index(one.parent.name)))
    return [Column(one.name, one.parent.name, load(f"{name}/{one.parent.name}")) for one in folders]


def _shift_rows(columns: Sequence[Column]) -> list[list[str]]:
    means = (text(one.shifted_mean) for one in columns)
    return [
        *([shift, *(text(one.score(shift)) for one in columns)] for shift in ("none", *APPEARANCES)),
        ["**Mean of the 14**", *(one and f"**{one}**" for one in means)],
        ["Its 95% interval", *(one.interval for one in columns)],
        ["The paper's: TD-MPC2 for `off`", *(one.quoted("appearance") for one in columns)],
    ]


def appearance_table() -> str:
    columns = _columns("appearance")
    return markdown_table(["Return", *(f"{one.task} `{one.training}`" for one in columns)], _shift_rows(columns))


def vigmo_from_pixels_table() -> str:
    columns = _columns("vigmo_from_pixels")
    configs = [read_figures(f"vigmo_from_pixels/{one.training}") for one in columns]
    figures = [config["training"] | config["score"] for config in configs]
    rows = _shift_rows(columns)
    rows.append(["Retention over the 14, %", *(text(one.retention) for one in columns)])
    for percent in EFFICIENCY_PERCENTS:
        ours = (one["episodes_to_percent_of_drq_v2"][percent] or "never" for one in figures)
        papers = (one.quoted(f"episodes_to_{percent}") for one in columns)
        both = (f"{own} ({paper})" if paper else str(own) for own, paper in zip(ours, papers, strict=True))
        rows.append([f"Episodes to {percent}% of DrQ-v2's return (the paper's)", *both])
    rows.append(["Training, CPU minutes", *(text(one["cpu_minutes"]) for one in figures)])
    return markdown_table(["Return", *(f"`{one.training}`" for one in columns)], rows)


def robosuite_table() -> str:
    groups = load("robosuite")
    rows = []
    for task in dict.fromkeys(key[0] for key in groups):
        levels = [groups.get((task, level, "none")) for level in LEVELS]
        ever = mean_of_all(
            100 * mean(run.success_any for run in one.episodes.values()) if one else None for one in levels
        )
        means = mean_of_all(map(score_of, levels)), ever
        quoted = (VIGMO[task, "appearance", method] for method in ("tdmpc2", "vigmo"))
        home = groups.get((task, "none", "none"))
        rows.append([f"`{task}`", *map(with_interval, [home, *levels]), *map(text, [*means, *quoted])])
    header = ["Success, % (95% interval)", "Training view", *LEVELS, "Mean of the levels", "At any step"]
    return markdown_table([*header, "Paper: TD-MPC2", "Paper: ViGMO"], rows)


def combined_table() -> str:
    columns = [(how, method, load(f"combined/{how}")) for how in ("off", "full") for method in ("none", "live")]
    rows = [
        [f"`{shift}`", *(with_interval(groups.get(("xarm-push", shift, method))) for _, method, groups in columns)]
        for shift in ("none", "novel+light_color_hard", "moving+light_color_hard")
    ]
    return markdown_table(["Success, % (95% interval)", *(f"`{how}`, `{method}`" for how, method, _ in columns)], rows)
