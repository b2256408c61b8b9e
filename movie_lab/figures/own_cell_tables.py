"""The tables of results/own_cell.md."""

from movie_lab.experiments.own_cell import ROBOT_MINUTES
from movie_lab.figures.runs import ROOT, read_figures, solved_counts
from movie_lab.summary import markdown_table

COLUMNS = {"head": "Policy head alone", "planner": "Planner", "novel": "After `novel`", "knock": "After the knock"}


def solved_jobs(task: str, run: str) -> str:
    """Of the last view that the run had."""
    name = f"own_cell/{task}/{run}"
    if not (ROOT / f"results/{name}.json").exists():
        return "not run"
    return solved_counts(read_figures(name))[-1]


def own_jobs_table() -> str:
    rows = [[f"`{task}`", *(solved_jobs(task, run) for run in COLUMNS)] for task in ROBOT_MINUTES]
    return markdown_table(["Jobs solved", *COLUMNS.values()], rows)


def own_costs_table() -> str:
    rows = []
    for task in ROBOT_MINUTES:
        episodes, model = (read_figures(f"own_cell/{task}/{name}") for name in ("episodes", "model/model"))
        cells = (
            f"{episodes['robot_minutes']:g}",
            f"{episodes['solved']} of {episodes['episodes']}",
            f"{model['training']['cpu_minutes']:.0f}",
            f"{1e3 * model['action']['delay_steps'] * model['action']['period_s']:.0f}",
        )
        rows.append([f"`{task}`", *cells])
    return markdown_table(["", "Robot minutes", "Episodes that the person solved", "CPU minutes", "Delay, ms"], rows)


def marked_jobs_table() -> str:
    person, marked = (read_figures(f"marked_jobs/{name}") for name in ("person", "round"))
    names = {
        "before": f"From the person's {person['robot_minutes']:g} minutes: {person['episodes']} episodes",
        "again": "Trained on, from the same episodes",
        "after": f"Trained on, with {marked['robot_minutes']:g} minutes of its own jobs: {marked['episodes']} more",
    }
    rows = [
        [
            name,
            solved_counts(read_figures(f"marked_jobs/{run}"))[-1],
            f"{read_figures(f'marked_jobs/{run}-model')['training']['cpu_minutes']:.0f}",
        ]
        for run, name in names.items()
    ]
    return markdown_table(["`xarm-push`", "Jobs solved", "CPU minutes"], rows)


def keep_out_table() -> str:
    row = ["`xarm-reach`", *(solved_counts(read_figures(f"keep_out/{run}"))[-1] for run in ("head", "planner"))]
    return markdown_table(["Jobs solved", COLUMNS["head"], COLUMNS["planner"]], [row])


def encoders_table() -> str:
    rows = [
        [
            name,
            *(f"{found[thing]['p50']:.1f}, {found[thing]['p95']:.1f}" for thing in ("cube_mm", "bowl_mm")),
            str(found["training_s"]),
            f"{found['frame_ms']:.1f}",
        ]
        for name, found in read_figures("encoders")["encoders"].items()
    ]
    return markdown_table(["Error in mm: median, p95", "Cube", "Bowl", "Training, s", "A frame, ms"], rows)
