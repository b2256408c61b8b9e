"""The tables of ViGMO's training, beside the paper's figures. A cell that was not run is empty."""

from statistics import mean

from movie_lab.figures.paper_tables import mean_of_all, score, text, with_interval
from movie_lab.figures.runs import ROOT, load, score_of
from movie_lab.papers.figures import published
from movie_lab.summary import markdown_table, mean_interval
from sim_bridge.shifts.appearance import APPEARANCES, LEVELS

VIGMO = published("vigmo")
TRAININGS = "off", "full", "conv", "curl"


def appearance_table() -> str:
    """A column per folder of results/appearance/: a task and how its model was trained."""
    folders = sorted(ROOT.glob("results/appearance/*/*/"), key=lambda one: (one.name, TRAININGS.index(one.parent.name)))
    columns = [(one.name, one.parent.name, load(f"appearance/{one.parent.name}")) for one in folders]
    rows = [
        [shift, *(text(score(groups, task, shift, "none")) for task, _, groups in columns)]
        for shift in ("none", *APPEARANCES)
    ]
    means = []
    intervals = []
    for task, _, groups in columns:
        means.append(mean_of_all(score(groups, task, shift, "none") for shift in APPEARANCES))
        # The shifts share their start states, so an episode's mean over them is one sample.
        runs = [groups[key].scores.values() for shift in APPEARANCES if (key := (task, shift, "none")) in groups]
        interval = mean_interval([mean(same) for same in zip(*runs, strict=True)])
        intervals.append("{:.0f} to {:.0f}".format(*interval) if means[-1] else "")
    quoted = [
        VIGMO.get((task, "appearance", {"off": "tdmpc2", "full": "vigmo"}.get(how, how))) for task, how, _ in columns
    ]
    rows.append(["**Mean of the 14**", *(one and f"**{one}**" for one in map(text, means))])
    rows += [["Its 95% interval", *intervals], ["The paper's: TD-MPC2 for `off`", *map(text, quoted)]]
    return markdown_table(["Return", *(f"{task} `{how}`" for task, how, _ in columns)], rows)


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
        rows.append([f"`{task}`", *map(with_interval, levels), *map(text, [*means, *quoted])])
    header = ["Success, % (95% interval)", *LEVELS, "Mean", "At any step", "Paper: TD-MPC2", "Paper: ViGMO"]
    return markdown_table(header, rows)


def combined_table() -> str:
    columns = [(how, method, load(f"combined/{how}")) for how in ("off", "full") for method in ("none", "live")]
    rows = [
        [f"`{shift}`", *(with_interval(groups.get(("xarm-push", shift, method))) for _, method, groups in columns)]
        for shift in ("none", "novel+light_color_hard", "moving+light_color_hard")
    ]
    return markdown_table(["Success, % (95% interval)", *(f"`{how}`, `{method}`" for how, method, _ in columns)], rows)
