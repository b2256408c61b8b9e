"""The tables of the corrector before other people's policies."""

from collections.abc import Sequence
from statistics import mean

from movie_lab.experiments.metaworld import ACT, COLUMNS, ROWS
from movie_lab.figures.runs import read_figures
from movie_lab.summary import markdown_table, paired_interval
from movie_ros.model.catalog import shipped_clones
from sim_bridge.shifts import FOUR_SHIFTS

CLONES = [task.removeprefix("metaworld-") for task in shipped_clones()]
SHOWN = {
    "none": "No correction",
    "sift": "SIFT",
    "rgb": "Pictures alone",
    "urdf": "URDF",
    "rgbd": "Depth",
    "true_pose": "True pose",
}


def successes(column: str, subject: str, shifts: Sequence[str]) -> list[int]:
    runs = read_figures(f"metaworld/{column}/{subject}")["runs"]
    return [success for run in runs if run["shift"] in shifts for success in run["successes"]]


def retention(column: str, subjects: Sequence[str], row: str) -> str:
    shifts, _ = ROWS[row]
    shares = (mean(successes(column, one, shifts)) / mean(successes("home", one, shifts)) for one in subjects)
    return f"{100 * mean(min(share, 1) for share in shares):.0f}"


def metaworld_table() -> str:
    rows = [
        [f"{label}, {row}", *(retention(column, subjects, row) for column in SHOWN)]
        for label, subjects in (("Five clones", CLONES), (ACT, [ACT]))
        for row in ROWS
    ]
    return markdown_table(["Retention, %", *SHOWN.values()], rows)


def metaworld_tasks_table() -> str:
    every = [shift for shifts, _ in ROWS.values() for shift in shifts]
    rows = []
    for subject in (*CLONES, ACT):
        at_home = (f"{100 * mean(successes(column, subject, every)):.0f}" for column in ("home", "frozen_image"))
        kept = (" / ".join(retention(column, [subject], row) for row in ROWS) for column in ("rgb", "urdf", "rgbd"))
        rows.append([subject, *at_home, *kept])
    return markdown_table(["Policy", "Success at home", "Image frozen", "Pictures alone", "URDF", "Depth"], rows)


def metaworld_repairs_table() -> str:
    rows = []
    for sensor, repair in (("rgb", "stills"), ("urdf", "things placed by the footage")):
        ablation = f"{sensor}_unrepaired"
        (row,) = COLUMNS[ablation].rows
        figures = (retention(column, subjects, row) for subjects in (CLONES, [ACT]) for column in (ablation, sensor))
        rows.append([f"{SHOWN[sensor]}, {row}: {repair}", *figures])
    return markdown_table(["Retention, %", "Clones without", "with", "ACT without", "with"], rows)


def metaworld_losses_table() -> str:
    """A cell is one policy under one of the four shifts, or under all the turns or all the knocks."""
    groups = [ROWS["turned"][0], *([shift] for shift in FOUR_SHIFTS), ROWS["knocks"][0]]
    rows = []
    for column in ("sift", "rgb", "urdf", "rgbd"):
        lower = losing = 0
        for subject in (*CLONES, ACT):
            for shifts in groups:
                pairs = list(zip(successes(column, subject, shifts), successes("none", subject, shifts), strict=True))
                wins, losses = pairs.count((1, 0)), pairs.count((0, 1))
                lower += losses > wins
                losing += paired_interval(wins, losses, len(pairs))[1] < 0
        rows.append([SHOWN[column], str(lower), str(losing)])
    cells = len(groups) * (len(CLONES) + 1)
    return markdown_table([f"Of {cells} cells", "Score below no correction", "Lose to it"], rows)


def adapters_table() -> str:
    figures = read_figures("adapters")
    rows = [
        [name, *(f"{one['added_ms']:.2f} ({one['corrector_ms']:.1f})" for one in (at_home, figures["turned"][name]))]
        for name, at_home in figures["home"].items()
    ]
    stills = {name: times["p50_ms"] for name, times in figures["stills"].items()}
    swaps_s = read_figures("swaps")
    return (
        markdown_table(["Added ms (the corrector's own)", "At home", "Turned"], rows)
        + f"\nA turned frame takes {stills['with']:.1f} ms with stills, and {stills['without']:.1f} ms without. "
        f"Over {len(swaps_s)} starts, swapped cameras were named within {max(swaps_s):.2f} s of "
        "their first frames.\n"
    )
