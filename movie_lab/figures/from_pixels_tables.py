"""The tables of the models that learned from pixels and reward alone. A cell that was not run is empty."""

from statistics import mean, stdev
from typing import Any

from movie_lab.experiments.pixel_runs import FINGER, PENDULUM
from movie_lab.figures.paper_tables import MOVIE, mean_of_all, score, text
from movie_lab.figures.runs import ROOT, load, loses, read_figures, score_of
from movie_lab.grid import split_variant
from movie_lab.papers.tables import COMPARED, FOUR_SHIFTS
from movie_lab.summary import Group, Key, markdown_table
from movie_ros.model.catalog import read_config

METHODS_HEADER = (
    "Return",
    "Method",
    "Training view",
    *FOUR_SHIFTS,
    "Mean of the four",
    "Paper",
    "Gain, % of MoVie's in the paper",
    "CPU, ms per step",
)


def from_pixels_table() -> str:
    rows = []
    for config in map(read_config, sorted(ROOT.glob("models/plain/*"))):
        figures: dict[str, Any] = config.training | config.score
        if figures["recipe"] != "tdmpc":
            continue
        paper = MOVIE[config.task, "none", "none"]
        returns = figures["random_return"], figures["planner"], paper, 100 * figures["planner"] / paper
        rows.append([f"`{config.task}`", *map(text, (*returns, figures["steps"], figures["cpu_minutes"]))])
    header = ["Return", "A random policy", "Planner", "Paper", "% of the paper's", "Steps", "Training, CPU minutes"]
    return markdown_table(header, rows)


def _by_method(folder: str) -> dict[Key, Group]:
    return {(task, shift, split_variant(variant)[0]): group for (task, shift, variant), group in load(folder).items()}


def _method_figures(task: str, method: str, groups: dict[Key, Group], unadapted: dict[Key, Group]) -> list[str]:
    pairs = [(groups.get((task, shift, method)), unadapted.get((task, shift, "none"))) for shift in FOUR_SHIFTS]
    scores = [text(score_of(one)) + (" (loses)" if one and loses(one, none) else "") for one, none in pairs]
    own_mean = mean_of_all(score_of(one) for one, _ in pairs)
    papers_mean = mean_of_all(MOVIE.get((task, shift, method)) for shift in FOUR_SHIFTS)
    gain = mean_of_all(one.score - none.score if one and none else None for one, none in pairs)
    papers_gain = mean(MOVIE[task, shift, "movie"] - MOVIE[task, shift, "none"] for shift in FOUR_SHIFTS)
    share = None if gain is None or method == "none" else 100 * gain / papers_gain
    cost_ms = mean_of_all(one.adapt_ms_per_step if one else None for one, _ in pairs)
    return [text(score(groups, task, "none", method)), *scores, *map(text, (own_mean, papers_mean, share, cost_ms))]


def movie_from_pixels_table() -> str:
    alone = _by_method("movie_from_pixels/uncorrected")
    corrected = _by_method("movie_from_pixels/corrected")
    rows = []
    for task in dict.fromkeys(key[0] for key in alone):
        rows += [[f"`{task}`", f"`{method}`", *_method_figures(task, method, alone, alone)] for method in COMPARED]
        rows.append([f"`{task}`", "`live`, behind the corrector", *_method_figures(task, "live", corrected, alone)])
    return markdown_table(METHODS_HEADER, rows)


def movie_collapse_table() -> str:
    groups = _by_method("movie_collapse/seeds")
    rows = []
    for method in ("none", "movie", "live"):
        group = groups[FINGER.task, "shaking", method]
        returns = [Group([run]).score for run in group.runs]
        paper = MOVIE.get((FINGER.task, "shaking", method))
        rows.append([f"`{method}`", *map(text, (*returns, mean(returns), stdev(returns), paper))])
    seeds = [f"Seed {run.seed}" for run in group.runs]
    return markdown_table(["Return under `shaking`", *seeds, "Mean", "Standard deviation", "Paper"], rows)


def published_collapse_table() -> str:
    cell = FINGER.task, "shaking"
    seeds = _by_method("movie_collapse/seeds")
    published = _by_method("movie_collapse/published")[(*cell, "movie")]
    (episode,) = published.scores
    returns = [group.scores[episode] for group in (seeds[(*cell, "none")], seeds[(*cell, "movie")], published)]
    header = ["Return", "`none`", "`movie`, one update a step", "`movie`, as published"]
    return markdown_table(header, [[f"The first episode of seed {episode[0]}", *map(text, returns)]])


def refitted_dynamics_table() -> str:
    groups = _by_method("refitted_dynamics")
    task = PENDULUM.task
    rows = [
        [f"`{task}`, refitted", f"`{method}`", *_method_figures(task, method, groups, groups)]
        for method in ("none", "movie", "live")
    ]
    return markdown_table(METHODS_HEADER, rows)


def dynamics_error_table() -> str:
    errors = read_figures("refitted_dynamics")
    row = ["Its error, % of the latent's motion", text(100 * errors["before"]), text(100 * errors["after"])]
    return markdown_table(["The pendulum's dynamics", "As trained", "Refitted"], [row])


def zoom_loss_table() -> str:
    figures = read_figures("zoom_loss")
    shares = figures["shares_shown"]
    rows = [
        [name, *(text(100 * loss / losses[shares.index(1)]) for loss in losses)]
        for name, losses in figures["losses"].items()
    ]
    return markdown_table(["Loss, % of that with no zoom", *(f"{share:.2f}" for share in shares)], rows)
