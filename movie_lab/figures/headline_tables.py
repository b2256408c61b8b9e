"""The few figures that the README and the first screen of the results give."""

from statistics import mean

from movie_lab.experiments.in_3d import PUSH
from movie_lab.experiments.metaworld import ROWS
from movie_lab.experiments.own_cell import ROBOT_MINUTES
from movie_lab.experiments.simulated import PAIR
from movie_lab.experiments.views import KNOCKS, TRAVELS, TURNS
from movie_lab.figures import own_policy_tables
from movie_lab.figures.own_cell_tables import solved_jobs
from movie_lab.figures.paper_tables import measured, retention, text
from movie_lab.figures.pose_tables import pooled
from movie_lab.figures.runs import load, read_figures
from movie_lab.papers.tables import DOMAINS
from movie_lab.summary import markdown_table
from sim_bridge.shifts import DEMO_KNOCK

# By their names in `load`.
CONTROLS = {
    "none": "No adaptation",
    "warm": "The localiser alone (`warm`)",
    "live,search=False": "`live` with gradients, and no search",
    "live,warp_rate=0.0,encoder_rate=0.0": "`live` with the search, and both rates at 0",
    "live": "`live`",
}


def controls_table() -> str:
    groups = load("controls")
    rows = []
    for variant, label in CONTROLS.items():
        both = [groups[task, DEMO_KNOCK, variant] for task in PAIR]
        cost_ms = mean(group.adapt_ms_per_step for group in both)
        rows.append([label, *(group.score_with_interval for group in both), f"{cost_ms:.0f}"])
    return markdown_table(["Success, % (95% interval)", "reach", "push", "CPU, ms per step"], rows)


def headline_table() -> str:
    rows = [
        _own_policy_row(),
        _turned_row(),
        _knocked_in_3d_row(),
        _footage_row(),
        _knock_row(),
        _four_shifts_row(),
        _own_episodes_row(),
    ]
    return markdown_table(["What happens", "Doing nothing", "With movie_ros"], rows)


def _own_policy_row() -> list[str]:
    def kept(column: str) -> str:
        return ", ".join(own_policy_tables.retention(column, own_policy_tables.CLONES, row) + "%" for row in ROWS)

    return [
        "What five **ordinary policies on Meta-World** keep after turns, MoVie's four shifts, and knocks",
        kept("none"),
        f"{kept('rgbd')} with depth and the URDF. URDF alone: {kept('urdf')}. Pictures alone: {kept('rgb')}",
    ]


def _turned_row() -> list[str]:
    def success(name: str, shifts: tuple[str, ...]) -> str:
        groups = load(name)
        return f"{mean(groups['xarm-push', shift, 'none'].score for shift in shifts):.0f}%"

    return [
        "A frozen policy pushes a cube after its camera **turns** (or leaves its place)",
        f"{success('turned', TURNS)} ({success('turned', TRAVELS)}) succeed",
        f"{success('turned_corrected', TURNS)} ({success('turned_corrected', TRAVELS)}) from pictures alone",
    ]


def _knocked_in_3d_row() -> list[str]:
    def success(sensor: str) -> str:
        return f"{pooled(f'frozen_3d/{sensor}', PUSH, KNOCKS, 'none').score:.0f}%"

    return [
        "The same policy after **twelve knocks**, up to 60° round and with any roll",
        f"{success('none')} succeed",
        f"{success('urdf')} with the arm's URDF; {success('rgbd')} with depth too. Depth alone: {success('depth')}",
    ]


def _footage_row() -> list[str]:
    knocked = read_figures("view")["known_moves"]["knocked"]

    def cell(method: str) -> str:
        return f"{knocked[method]['p95_px']:.1f} px, {knocked[method]['wrong']} frames wrong"

    return [
        "**Real footage**, turned in mid-clip: the error at p95, in 320 px",
        cell("none"),
        f"{cell('corrector')}. SIFT: {cell('SIFT')}",
    ]


def _knock_row() -> list[str]:
    groups = load("controls")

    def success(variant: str) -> str:
        return f"{mean(groups[task, DEMO_KNOCK, variant].score for task in PAIR):.0f}%"

    return [
        "Our models, from pictures alone, after **the demo's knock**: 40° round, and rolled 70°",
        f"{success('none')} succeed",
        f"{success('live')} with `live`. Its search alone: {success('live,warp_rate=0.0,encoder_rate=0.0')}. "
        f"Its gradients alone: {success('live,search=False')}",
    ]


def _four_shifts_row() -> list[str]:
    def kept(method: str) -> str:
        return ", ".join(text(retention(measured(domain), method)) + "%" for domain in DOMAINS)

    return [
        f"The score that our models keep under **MoVie's four shifts**: {', '.join(DOMAINS)}",
        kept("none"),
        f"{kept('live')} with `live`. With no search or gradients: {kept('warm')}",
    ]


def _own_episodes_row() -> list[str]:
    def solved(run: str) -> str:
        return ", ".join(solved_jobs(task, run) for task in ROBOT_MINUTES)

    return [
        "A model from **a user's own episodes**, on a simulated cell: reach, push, pick and place",
        f"With no planning: {solved('head')}",
        f"{solved('planner')} jobs. After the demo's knock: {solved('knock')}",
    ]


def headline_times_table() -> str:
    frame = read_figures("view_speed")["corrector"]["640x480"]["turned"]["corrector"]
    step = read_figures("speed")["nodes"]["xarm-push"]
    return (
        f"On one core of an AMD EPYC (Zen 5), correcting a 640x480 frame takes {frame['mean_ms']:.0f} ms. "
        f"Our policy takes {step['p50_ms']:.0f} ms from frame to action, and {step['p99_ms']:.0f} ms at p99.\n"
    )
