"""The tables of the corrector in 3D."""

from collections.abc import Sequence
from functools import cache
from statistics import mean
from typing import Any

from movie_lab.experiments.in_3d import ADROIT, LIMITS, OTHER_LENS, PUSH, XARM
from movie_lab.experiments.views import KNOCKS
from movie_lab.figures.runs import load, loses, read_figures, short
from movie_lab.summary import Group, Key, markdown_table
from sim_bridge.shifts import FOUR_SHIFTS

ALL_CLEAR = "steady", "recovered"
SENSORS = {
    "none": "No corrector",
    "rgb": "Pictures alone",
    "depth": "Depth alone",
    "urdf": "URDF alone",
    "rgbd": "Depth and URDF",
}
# Each with its folder of results, and its method.
WAYS = {
    "Nothing": ("live_3d/none", "none"),
    "Learning alone": ("parts_3d/none", "live"),
    "Geometry alone": ("parts_3d/rgbd", "none"),
    "Both": ("live_3d/rgbd", "live"),
    "Both, URDF alone": ("live_3d/urdf", "live"),
}


@cache
def _loaded(folder: str) -> dict[Key, Group]:
    return load(folder)


def pooled(folder: str, task: str, shifts: Sequence[str], method: str) -> Group:
    """The shifts' runs as one cell. Their seeds differ, so its episodes still pair with another method's."""
    return Group([run for shift in shifts for run in _loaded(folder)[task, shift, method].runs])


def _measured(folder: str, task: str) -> bool:
    return any(key[0] == task for key in _loaded(folder))


def _first_episodes(groups: Sequence[Group]) -> str:
    firsts = [run.episodes[0].success for group in groups for run in group.runs]
    return f"{100 * mean(firsts):.0f} ({sum(firsts)} of {len(firsts)})"


def frozen_3d_table() -> str:
    rows = []
    for sensor, name in SENSORS.items():
        shifted, knocked = (pooled(f"frozen_3d/{sensor}", PUSH, shifts, "none") for shifts in (FOUR_SHIFTS, KNOCKS))
        rows.append([name, shifted.score_with_interval, knocked.score_with_interval, _first_episodes([knocked])])
    rows.append(["No shift at all", "", pooled("frozen_3d/none", PUSH, ["none"], "none").score_with_interval, ""])
    return markdown_table(["Success, % (95% interval)", "Four shifts", "Knocks", "First episode after a knock"], rows)


def live_3d_table() -> str:
    def cell(way: str, task: str, shifts: Sequence[str]) -> str:
        folder, method = WAYS[way]
        if not _measured(folder, task):
            return ""
        group = pooled(folder, task, shifts, method)
        remark = ", loses" if loses(group, pooled("live_3d/none", task, shifts, "none")) else ""
        return f"{group.score:.0f} ({min(100 * group.score / home(task), 100):.0f}{remark})"

    def home(task: str) -> float:
        return pooled("live_3d/none", task, ["none"], "none").score

    def firsts(way: str, tasks: Sequence[str]) -> str:
        folder, method = WAYS[way]
        groups = [pooled(folder, task, KNOCKS, method) for task in tasks if _measured(folder, task)]
        return _first_episodes(groups) if groups else ""

    cells: list[tuple[str, str, Sequence[str]]] = [(f"`{task}`, knocks", task, KNOCKS) for task in (*XARM, *ADROIT)]
    cells.append(("`xarm-hammer`, four shifts", "xarm-hammer", FOUR_SHIFTS))
    rows = [[name, f"{home(task):.0f}", *(cell(way, task, shifts) for way in WAYS)] for name, task, shifts in cells]
    for robot, tasks in {"xArm": XARM, "Adroit": ADROIT}.items():
        rows.append([f"{robot}, first episode after a knock", "", *(firsts(way, tasks) for way in WAYS)])
    return markdown_table(["Success, % (retention)", "At home", *WAYS], rows)


def learning_3d_table() -> str:
    def cell(folder: str, shift: str, method: str) -> str:
        return pooled(f"learning_3d/{folder}", PUSH, [shift], method).score_with_interval

    cases = {
        "A `--camera-pose` that is 3° and 3 cm off": ("mended", "novel"),
        "The same, forced on the reference": ("miscalibrated", "novel"),
        "Another lens": ("urdf", OTHER_LENS),
    }
    rows = [
        [name, *(cell(one, shift, method) for one in ("none", folder) for method in ("none", "live"))]
        for name, (folder, shift) in cases.items()
    ]
    rows.append(["Neither fault", "", "", cell("urdf", "novel", "none"), ""])
    return markdown_table(["Success, % (95% interval)", *list(WAYS)[:4]], rows)


def limits_3d_table() -> str:
    def row(name: str, groups: Sequence[Group]) -> list[str]:
        episodes = [episode for group in groups for episode in group.episodes.values()]
        cleared = [one.success for one in episodes if one.adaptation_state in ALL_CLEAR]
        good = sum(one.success for one in episodes)
        return [
            name,
            f"{good} of {len(episodes)}",
            f"{cleared.count(False)} of {len(cleared)}",
            f"{sum(cleared)} of {good}",
        ]

    rows = [
        row(f"`{task}`, {short(shift)}", [pooled("limits_3d/rgbd", task, [shift], "live")]) for task, shift in LIMITS
    ]
    for robot, tasks in {"xArm": XARM, "Adroit": ADROIT}.items():
        groups = [group for key, group in _loaded("live_3d/rgbd").items() if key[0] in tasks]
        rows.append(row(f"The {robot}'s knocks and shifts above", groups))
    return markdown_table(["Episodes", "Succeeded", "All-clears that failed", "Successes with the all-clear"], rows)


def pose_errors_table() -> str:
    def cell(figures: dict[str, Any], rank: int = 95) -> str:
        if figures[f"p{rank}_deg"] is None:
            return f"none in {figures['not_found']} of {figures['trials']}"
        return f"{figures[f'p{rank}_deg']:.1f}°, {figures[f'p{rank}_cm']:.1f} cm"

    figures = read_figures("pose")
    robots = {"xarm": "xArm", "adroit": "Adroit"}
    scenes = {
        f"{robots[robot]}, {SENSORS[sensor]}": figures["knocks"][f"{robot} {sensor}"]
        for robot, sensor in map(str.split, figures["knocks"])
    }
    rows = []
    for name, methods in (scenes | {"Real footage, Depth alone": figures["real_moves"]}).items():
        ours = methods["corrector"]
        misses = f"{ours['not_found']}, {ours['wrong']} of {ours['trials']}"
        rows.append([name, *map(cell, methods.values()), cell(ours, 50), misses, str(ours.get("p95_s", ""))])
    header = ["Error at p95", "Doing nothing", "SIFT and PnP", "Corrector", "Its median", "Not found, wrong"]
    return markdown_table([*header, "Time at p95, s"], rows)


def real_calibration_table() -> str:
    error = read_figures("pose")["real_calibration"]
    return f"From the arm, the real camera is placed {error['deg']:.1f}° and {error['cm']:.1f} cm from roboreg's.\n"


def changes_table() -> str:
    def cell(counts: dict[str, int]) -> str:
        return ", ".join(f"{counts[name]} {name}" for name in sorted(counts, key=lambda name: -counts[name]))

    changes = read_figures("pose")["changes"]
    rows = [[change, *(cell(named[change]) for named in changes.values())] for change in changes["rgbd"]]
    return markdown_table(["What changed", *(SENSORS[sensor] for sensor in changes)], rows)


def pose_speed_table() -> str:
    sensors = read_figures("pose_speed")["sensors"]
    rows = [
        [
            case,
            f"{times['remap']['mean_ms']:.1f}",
            *(f"{cases[case]['corrector']['mean_ms']:.0f}" for cases in sensors.values()),
        ]
        for case, times in sensors["rgbd"].items()
    ]
    return markdown_table(["Mean ms a frame", "A bare `remap`", *(SENSORS[sensor] for sensor in sensors)], rows)
