"""The tables that set our figures beside MoVie's. A cell that was not run is empty."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from statistics import mean

from movie_lab.figures.runs import load, loses, model_figures, score_of
from movie_lab.grid import split_variant
from movie_lab.papers.figures import SUITE_TASKS, domain_of, published, tasks_of
from movie_lab.papers.tables import COMPARED, DOMAINS, FOUR_SHIFTS, STAND_INS
from movie_lab.summary import Group, Key, markdown_table
from movie_ros.model.catalog import shipped_models
from sim_bridge.tasks import TASKS

OURS = ("none", "warm", "live")
MOVIE = published("movie")
BLIND_ABOVE = 0.7  # a task that keeps this much with its image frozen is no evidence of adaptation
RIVAL_EPISODES = 10


@cache
def cells() -> dict[Key, Group]:
    return load("tasks", "dmcontrol")


def text(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.0f}"


def mean_of_all(figures: Iterable[float | None]) -> float | None:
    known = list(figures)
    return mean(one for one in known if one is not None) if known and None not in known else None


def score(groups: dict[Key, Group], *key: str) -> float | None:
    return next((group.score for found, group in groups.items() if found == key), None)


def with_interval(group: Group | None) -> str:
    return group.score_with_interval if group else ""


def kept_percent(shifted: Iterable[float | None], home: float | None) -> float | None:
    """In percent, and at most 100: a shift that happens to help makes up for no other task."""
    score = mean_of_all(shifted)
    return min(100 * score / home, 100) if home and score is not None else None


def retention(tasks: Sequence[str], method: str, shifts: Sequence[str] = FOUR_SHIFTS) -> float | None:
    return mean_of_all(
        kept_percent((score(cells(), task, shift, method) for shift in shifts), score(cells(), task, "none", "none"))
        for task in tasks
    )


def papers_retention(tasks: Sequence[str], method: str) -> float | None:
    return mean_of_all(
        kept_percent((MOVIE.get((task, shift, method)) for shift in FOUR_SHIFTS), MOVIE[task, "none", "none"])
        for task in tasks
    )


def measured(domain: str) -> list[str]:
    return [task for task in tasks_of("movie") if domain_of(task) == domain and retention([task], "live") is not None]


def needs_sight(task: str) -> bool:
    figures = model_figures(task)
    return bool(figures["frozen_image"] <= BLIND_ABOVE * figures["planner"])


def domains_table() -> str:
    rows = []
    for domain in DOMAINS:
        tasks = measured(domain)
        groups = cells()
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
        ours = " / ".join(text(score_of(one)) + (" ▼" if one and loses(one, groups[0]) else "") for one in groups)
        paper = f"<br>*{MOVIE[task, shift, 'none']:.0f} / {MOVIE[task, shift, 'movie']:.0f}*" if task in quoted else ""
        return (ours if any(groups) else "") + paper

    rows = []
    quoted = tasks_of("movie")
    for task in (task for task in TASKS if domain_of(task) in DOMAINS and (task, "none", "none") in cells()):
        home = with_interval(cells().get((task, "none", "none")))
        kept = text(retention([task], "live"))
        if task in quoted:
            home += f"<br>*{MOVIE[task, 'none', 'none']:.0f}*"
            kept += f"<br>*{papers_retention([task], 'movie'):.0f}*"
        rows.append([f"`{task}`", home, *(cell(task, shift) for shift in FOUR_SHIFTS), kept])
    return markdown_table(["", "Training view (95% interval)", *FOUR_SHIFTS, "Retention of `live`, %"], rows)


def pen_table() -> str:
    scores = (with_interval(load(f"pen/{name}")["adroit-pen", "none", "none"]) for name in ("seeing", "frozen"))
    return markdown_table(["Success, % (95% interval)", "Planner", "Image frozen"], [["`adroit-pen`", *scores]])


def suite_models_table() -> str:
    rows = []
    shipped = shipped_models()
    for task in filter(shipped.__contains__, SUITE_TASKS):
        figures = model_figures(task)
        paper = MOVIE.get((task, "none", "none"))
        ablations = (text(figures[name]) for name in ("policy_head", "scrambled_dynamics", "frozen_image"))
        share = paper and 100 * figures["planner"] / paper
        rows.append(
            [
                f"`{task}`",
                text(figures["planner"]),
                text(paper),
                text(share),
                *ablations,
                text(figures["cpu_minutes"]),
            ]
        )
    header = ["Return", "Planner", "Paper", "% of the paper's", "Policy head alone", "Scrambled dynamics"]
    return markdown_table([*header, "Image frozen", "Training, CPU minutes"], rows)


def rivals_table() -> str:
    """`none` and `live` come from the 72 cells, cut to the episodes that their rivals ran."""
    rivals = {(task, shift, one.split(",")[0]): group for (task, shift, one), group in load("rivals/*").items()}
    rows = []
    for task, method in product(dict.fromkeys(key[0] for key in rivals), COMPARED):
        groups = [(cells() | rivals).get((task, shift, method)) for shift in FOUR_SHIFTS]
        scores = [
            mean(one.scores[key] for key in sorted(one.scores)[:RIVAL_EPISODES]) if one else None for one in groups
        ]
        paper = mean(MOVIE[task, shift, method] for shift in FOUR_SHIFTS) if method != "live" else None
        cost_ms = mean_of_all(one.adapt_ms_per_step if one else None for one in groups)
        rows.append([f"`{task}`", f"`{method}`", *map(text, [*scores, mean_of_all(scores), paper, cost_ms])])
    return markdown_table(
        ["Return, or success in %", "Method", *FOUR_SHIFTS, "Mean", "Paper", "CPU, ms per step"], rows
    )


def movie_ablations_table() -> str:
    def label(variant: str) -> str:
        method, settings = split_variant(variant)
        if method != "movie":
            return f"`{method}`"
        dynamics = ", fine-tuned dynamics" if "dynamics_rate" in settings else ""
        return f"`movie`, STNs: {settings.get('stn_count', 2)}{dynamics}"

    groups = {(shift, label(variant)): group for (_, shift, variant), group in load("movie_ablations").items()}
    shifts = "novel_easy", "novel", "novel_hard", "fov_small", "fov"
    rows = []
    for name in sorted({name for _, name in groups}, key=lambda one: (one != "`none`", one == "`live`", one)):
        row = [groups.get((STAND_INS.get(shift, shift), name)) for shift in shifts]
        cost_ms = mean(one.adapt_ms_per_step for one in row if one)
        rows.append([name, *(text(score_of(one)) for one in row), text(cost_ms)])
    return markdown_table(
        ["Success, %", "9° round", "`novel`", "27° round", "37° wide", "`fov`", "CPU, ms per step"], rows
    )
