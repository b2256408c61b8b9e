"""The tables that set our figures beside the papers'. A cell that was not run is empty."""

from collections.abc import Iterable, Sequence
from functools import cache
from statistics import mean

from runs import ROOT, load, loses

from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.recording.summary import Group, Key, markdown_table, mean_interval
from sim_bridge.papers.figures import domain_of, published, tasks_of
from sim_bridge.papers.tables import DOMAINS, FOUR_SHIFTS
from sim_bridge.shifts.appearance import APPEARANCES
from sim_bridge.tasks import TASKS

OURS = ("none", "warm", "live")
MOVIE, VIGMO = published("movie"), published("vigmo")
SUITE_TASKS = [task for task in TASKS if domain_of(task) == "DMControl"]
BLIND_ABOVE = 0.7


@cache
def cells() -> dict[Key, Group]:
    return load("shifts", "tasks", "dmcontrol")


def text(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.0f}"


def mean_of_all(figures: Iterable[float | None]) -> float | None:
    known = list(figures)
    return mean(one for one in known if one is not None) if known and None not in known else None


def score(groups: dict[Key, Group], *key: str) -> float | None:
    return next((group.score for found, group in groups.items() if found == key), None)


def with_interval(group: Group | None) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(group.score, *group.interval) if group else ""


def retention(tasks: Sequence[str], method: str, shifts: Sequence[str] = FOUR_SHIFTS) -> float | None:
    shifted = mean_of_all(score(cells(), task, shift, method) for task in tasks for shift in shifts)
    home = mean_of_all(score(cells(), task, "none", "none") for task in tasks)
    return 100 * shifted / home if home and shifted is not None else None


def papers_retention(tasks: Sequence[str], method: str) -> float | None:
    shifted = mean_of_all(MOVIE.get((task, shift, method)) for task in tasks for shift in FOUR_SHIFTS)
    return shifted and 100 * shifted / mean(MOVIE[task, "none", "none"] for task in tasks)


def measured(domain: str) -> list[str]:
    return [task for task in tasks_of("movie") if domain_of(task) == domain and retention([task], "live") is not None]


def needs_sight(task: str) -> bool:
    figures = read_config(shipped_models()[task]).score
    return figures["frozen_image"] <= BLIND_ABOVE * figures["planner"]


def domains_table() -> str:
    rows = []
    for domain in DOMAINS:
        tasks, groups = measured(domain), cells()
        shifted = [
            (groups[task, shift, "live"], groups[task, shift, "none"]) for task in tasks for shift in FOUR_SHIFTS
        ]
        rows.append(
            [
                domain,
                f"{len(tasks)} of {sum(domain_of(task) == domain for task in tasks_of('movie'))}",
                *(text(retention(tasks, method)) for method in OURS),
                text(retention(list(filter(needs_sight, tasks)), "live")),
                f"{sum(loses(*pair) for pair in shifted)} of {len(shifted)}",
                text(mean_of_all(live.adapt_ms_per_step for live, _ in shifted)),
                *(text(papers_retention(tasks, method)) for method in ("none", "movie")),
            ]
        )
    header = ["Retention, %", "Tasks", "`none`", "`warm`", "`live`", "`live`, on tasks that need sight"]
    return markdown_table(
        [*header, "Cells that `live` loses", "Its CPU, ms per step", "Paper: none", "Paper: MoVie"], rows
    )


def cells_table() -> str:
    def cell(task: str, shift: str) -> str:
        groups = [cells().get((task, shift, method)) for method in OURS]
        ours = " / ".join(text(one and one.score) + " ▼" * bool(one and loses(one, groups[0])) for one in groups)
        paper = f"<br>*{MOVIE[task, shift, 'none']:.0f} / {MOVIE[task, shift, 'movie']:.0f}*" if task in quoted else ""
        return (ours if any(groups) else "") + paper

    rows, quoted = [], tasks_of("movie")
    for task in (task for task in TASKS if domain_of(task) in DOMAINS):
        home = with_interval(cells().get((task, "none", "none")))
        kept = text(retention([task], "live"))
        if task in quoted:
            home += f"<br>*{MOVIE[task, 'none', 'none']:.0f}*"
            kept += f"<br>*{papers_retention([task], 'movie'):.0f}*"
        rows.append([f"`{task}`", home, *(cell(task, shift) for shift in FOUR_SHIFTS), kept])
    return markdown_table(["", "Training view (95% interval)", *FOUR_SHIFTS, "Retention of `live`, %"], rows)


def suite_models_table() -> str:
    rows, shipped = [], shipped_models()
    for task in filter(shipped.__contains__, SUITE_TASKS):
        config, paper = read_config(shipped[task]), MOVIE.get((task, "none", "none"))
        figures = config.score
        ablations = (text(figures[name]) for name in ("policy_head", "scrambled_dynamics", "frozen_image"))
        share = paper and 100 * figures["planner"] / paper
        rows.append(
            [
                f"`{task}`",
                text(figures["planner"]),
                text(paper),
                text(share),
                *ablations,
                text(config.training["cpu_minutes"]),
            ]
        )
    header = ["Return", "Planner", "Paper", "% of the paper's", "Policy head alone", "Scrambled dynamics"]
    return markdown_table([*header, "Image frozen", "Training, CPU minutes"], rows)


def appearance_table() -> str:
    """A column per folder of results/appearance/: a task and how its model was trained."""
    folders = sorted(ROOT.glob("results/appearance/*/*/"), key=lambda one: (one.name, one.parent.name != "off", one))
    columns = [(one.name, one.parent.name, load(f"appearance/{one.parent.name}")) for one in folders]
    rows = [
        [shift, *(text(score(groups, task, shift, "none")) for task, _, groups in columns)]
        for shift in ("none", *APPEARANCES)
    ]
    means, intervals = [], []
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
