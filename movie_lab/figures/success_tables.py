"""The tables of success on the xArm, and of the models' own scores."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from statistics import mean

from movie_lab.figures.runs import ROOT, load, loses, model_figures, read_figures, short
from movie_lab.papers.figures import SUITE_TASKS
from movie_lab.papers.tables import FOUR_SHIFTS
from movie_lab.summary import Group, markdown_table
from movie_ros.model.catalog import shipped_models
from movie_ros.recording.results import RunResult
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.tasks import TASKS

PAIR = ("xarm-reach", "xarm-push")
METHOD_ORDER = ("none", "movie", "warm", "live")
PREPARED_SETS = ("shifts", "poses", "far", "knocks", "unchanged", "distractions")


def task_name(task: str) -> str:
    return task.removeprefix("xarm-")


def marked(group: Group, unadapted: Group | None) -> str:
    return f"{group.score:.0f}" + (" (loses)" if loses(group, unadapted) else "")


def success_table(names: Sequence[str], averaged: Sequence[str] | None = None) -> str:
    """A row per shift and a column per task and method, then the mean and its retention."""
    groups = load(*names)
    homes = load("shifts") | groups
    places = {(task, variant) for task, _, variant in groups}
    columns = sorted(places, key=lambda one: (list(TASKS).index(one[0]), METHOD_ORDER.index(one[1].split(",")[0])))
    named = ["none", *FOUR_SHIFTS]
    shifts = sorted({key[1] for key in groups}, key=lambda one: (named.index(one) if one in named else 9, one))

    def cell(task: str, shift: str, variant: str) -> str:
        group = groups.get((task, shift, variant))
        return marked(group, groups.get((task, shift, "none"))) if group else ""

    rows = [[short(shift), *(cell(task, shift, variant) for task, variant in columns)] for shift in shifts]
    if averaged is not None:
        means = [mean(groups[task, shift, variant].score for shift in averaged or shifts) for task, variant in columns]
        kept = [score / homes[task, "none", "none"].score for score, (task, _) in zip(means, columns, strict=True)]
        label = "Mean of the four shifts" if averaged else "Mean"
        rows.append([f"**{label}**", *(f"**{score:.0f}**" for score in means)])
        rows.append(["**Its retention**", *(f"**{100 * min(score, 1):.0f}**" for score in kept)])
    by_column = [[group for key, group in groups.items() if (key[0], key[2]) == column] for column in columns]
    rows.append(["Episodes per cell", *(str(min(len(group.episodes) for group in same)) for same in by_column)])
    costs = [[group.adapt_ms_per_step for group in same] for same in by_column]
    rows.append(["CPU, ms per step: mean (worst row)", *(f"{mean(cost):.0f} ({max(cost):.0f})" for cost in costs)])
    return markdown_table(["Success, %", *(f"{task_name(task)} `{one.split(',')[0]}`" for task, one in columns)], rows)


def settings_table(name: str) -> str:
    """A row per variant of one method, on one shift."""
    groups = {(task, variant): group for (task, _, variant), group in load(name).items()}
    rows = [
        [
            f"`{variant.partition(',')[2]}`",
            *(f"{groups[task, variant].score:.0f}" for task in PAIR),
            f"{mean(groups[task, variant].adapt_ms_per_step for task in PAIR):.0f}",
        ]
        for variant in sorted({variant for _, variant in groups})
    ]
    return markdown_table(["Success, %, with", *map(task_name, PAIR), "CPU, ms per step"], rows)


def models_table() -> str:
    rows = []
    shipped = shipped_models()
    for task in (task for task in TASKS if task in shipped and task not in SUITE_TASKS):
        figures = model_figures(task)
        if "planner" not in figures:  # training from episodes tests nothing
            continue
        names = "planner", "planner_any", "policy_head", "scrambled_dynamics", "frozen_image", "frozen_image_any"
        scores = [f"{100 * figures[name]:.0f}" for name in names]
        rows.append([f"`{task}`", *scores, f"{figures['cpu_minutes']:.0f}"])
    header = ["Success, %", "Planner", "At any step", "Policy head alone", "Scrambled dynamics", "Image frozen"]
    return markdown_table([*header, "Frozen, at any step", "Training, CPU minutes"], rows)


def pick_place_table() -> str:
    groups = load("pick_place/uncorrected", "pick_place/corrected")
    shifts = "none", *FOUR_SHIFTS, DEMO_KNOCK
    rows = [
        [name, *(f"{groups['xarm-pick-place', shift, method].score:.0f}" for shift in shifts)]
        for method, name in {"none": "Doing nothing", "live": "`live`, behind its reference"}.items()
    ]
    return markdown_table(["Success, %", "Training view", *FOUR_SHIFTS, "The demo's knock"], rows)


def shortcuts_table() -> str:
    runs = [RunResult.load(file) for file in sorted(ROOT.glob("results/shortcuts/*/*/*.json"))]
    rows = [
        [
            *(str(run.settings[f"planner.{key}"]) for key in ("precision", "scored_share")),
            f"{sum(episode.success for episode in run.episodes)} of {len(run.episodes)}",
            f"{mean(episode.total_reward for episode in run.episodes):.1f}",
        ]
        for run in runs
    ]
    return markdown_table(["`precision`", "`scored_share`", "Successes", "Mean return"], rows)


def realtime_table() -> str:
    rows = []
    evaluated = load("shifts")
    for key, nodes in load("realtime").items():
        same_seed = Group([run for run in evaluated[key].runs if run.seed == nodes.runs[0].seed])
        rows.append([f"{task_name(key[0])}, {short(key[1])}", f"{nodes.score:.0f}", f"{same_seed.score:.0f}"])
    return markdown_table(["Success of `live`, % of 20 episodes", "Real nodes, real time", "`eval`"], rows)


def knocks_table() -> str:
    runs = [run for group in load("knocks").values() for run in group.runs]
    rows = [
        [event, *(f"{100 * mean(run.episodes[start + later].success for run in runs):.0f}" for later in range(3))]
        for event, start in (("a knock", 1), ("a second knock", 4), ("the return to the training view", 7))
    ]
    return markdown_table([f"Success, % of {len(runs)} trials, after", "First episode", "Second", "Third"], rows)


def monitor_table() -> str:
    figures = [read_figures("monitor")[task] for task in PAIR]
    rows = []
    for shift in figures[0]["still_camera"]:
        counts = (one["still_camera"][shift] for one in figures)
        rows.append(
            [f"Episodes with a false alarm, `{shift}`", *(f"{n['with_alarm']} of {n['episodes']}" for n in counts)]
        )
    delays_s = [list(one["delay_s"].values()) for one in figures]
    rows.append(["Moves noticed", *(f"{len(list(filter(None, one)))} of {len(one)}" for one in delays_s)])
    rows.append(["Longest time to notice one", *(f"{max(filter(None, one)):.2f} s" for one in delays_s)])
    return markdown_table(["", *map(task_name, PAIR)], rows)


def states_table() -> str:
    columns = []
    for names in (PREPARED_SETS, ("plain",)):
        runs = [run for key, group in load(*names).items() if key[2] == "live" for run in group.runs]
        columns.append([episode for run in runs for episode in run.episodes])
    rows = []
    for state in ("steady", "recovered", "recovering", "unrecoverable"):
        wins = [[episode.success for episode in column if episode.adaptation_state == state] for column in columns]
        if any(wins):
            rows.append([f"`{state}`", *(f"{1 - mean(one):.1%} of {len(one)}" if one else "" for one in wins)])
    return markdown_table(["Episodes that failed, by the state at their end", "Shipped models", "Plain models"], rows)


def recipes_table() -> str:
    rows = []
    for file in sorted(ROOT.glob("results/recipes/*.json")):
        made = json.loads(file.read_text())
        how = made["training"]
        score = made["score"]
        returns = f"{score['random_return']:.1f}", f"{score['return']:.1f}"
        rows.append([f"`{how['recipe']}`", str(how["steps"]), *returns, f"{how['cpu_minutes']:.0f}"])
    return markdown_table(["Recipe", "Steps", "A random policy's return", "Its own", "CPU minutes"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "shifts": partial(success_table, ["shifts"], FOUR_SHIFTS),
    "plain": partial(success_table, ["plain", "movie"], FOUR_SHIFTS),
    "poses": partial(success_table, ["poses"], ()),
    "far": partial(success_table, ["far", "far_unadapted"], ()),
    **{name: partial(success_table, [name]) for name in ("distractions", "unchanged", "movie_in_full", "recorded")},
    **{name: partial(settings_table, name) for name in ("ablations", "movie_tuning")},
}
