"""The sets of figures of the corrector in 3D. A set has a folder for each sensor, and `none` for no corrector."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from movie_lab.experiments.runner import Experiment
from movie_lab.experiments.views import KNOCKS
from movie_lab.grid import GridRun
from movie_lab.grid_report import run_grid
from movie_ros.cli.console import progress_display
from movie_ros.model.catalog import NO_REFERENCE
from movie_ros.view.reference import save_reference
from sim_bridge.shifts import FOUR_SHIFTS

XARM = ("xarm-reach", "xarm-push", "xarm-peg-in-box", "xarm-hammer")
ADROIT = ("adroit-door", "adroit-hammer", "adroit-pen")
PUSH = "xarm-push"
PLAIN_PUSH = Path("models/plain/xarm-push")
SEED = 2000
EPISODES_PER_KNOCK = 4
EPISODES_PER_SHIFT = 10
EPISODES_PER_LIMIT = 40
MISCALIBRATIONS = 4
OTHER_LENS = "novel+pose:fov_deg=42"
# Where a status without the corrector said that all was well while jobs failed.
LIMITS = (
    ("xarm-reach", "pose:fov_deg=20"),
    ("xarm-push", "pose:fov_deg=25"),
    ("xarm-peg-in-box", "pose:pan_deg=-18"),
    ("xarm-hammer", "clutter"),
    ("xarm-push", "light_color_hard"),
)

Runs = Sequence[tuple[str, int, int]]  # a shift, a seed and a number of episodes
# Each has a seed of its own, so that no two repeat the same jobs.
KNOCK_RUNS = [(knock, SEED + number, EPISODES_PER_KNOCK) for number, knock in enumerate(KNOCKS)]
SHIFT_RUNS = [(shift, SEED + number, EPISODES_PER_SHIFT) for number, shift in enumerate(FOUR_SHIFTS)]
HOME_RUNS = [("none", seed, episodes) for _, seed, episodes in KNOCK_RUNS]


def reference_of(experiment: Experiment, task: str, sensor: str) -> Path:
    if sensor == NO_REFERENCE:
        return Path(NO_REFERENCE)
    folder = experiment.scratch.with_name("references") / f"{task}-{sensor}"
    if not folder.is_dir():
        experiment.run("reference", task=task, sensor=sensor, out=folder)
    return folder


def _cells(task: str, runs: Runs, method: str, reference: Path, model: Path | None = None) -> list[GridRun]:
    return [GridRun(task, shift, method, seed, count, (), model, "onnx", reference) for shift, seed, count in runs]


def _run(experiment: Experiment, folder: str, cells: Iterable[GridRun]) -> None:
    run_grid(list(cells), experiment.results / folder, -1, None, progress_display)


def _each(
    experiment: Experiment, sensor: str, tasks: Sequence[str], runs: Runs, *methods: str, model: Path | None = None
) -> list[GridRun]:
    references = {task: reference_of(experiment, task, sensor) for task in tasks}
    return [cell for task in tasks for one in methods for cell in _cells(task, runs, one, references[task], model)]


def frozen_3d(experiment: Experiment) -> None:
    def cells(sensor: str, runs: Runs, *methods: str) -> list[GridRun]:
        return _each(experiment, sensor, [PUSH], runs, *methods, model=PLAIN_PUSH)

    for sensor in ("rgbd", "urdf"):
        _run(experiment, sensor, cells(sensor, [*SHIFT_RUNS, *KNOCK_RUNS], "none"))
    _run(experiment, "none", cells("none", [*HOME_RUNS, *SHIFT_RUNS, *KNOCK_RUNS], "none"))
    for sensor in ("depth", "rgb"):
        _run(experiment, sensor, cells(sensor, [*SHIFT_RUNS, *KNOCK_RUNS], "none"))


def live_3d(experiment: Experiment) -> None:
    for sensor, tasks in {"rgbd": (*XARM, *ADROIT), "urdf": XARM}.items():
        hammer = _each(experiment, sensor, ["xarm-hammer"], SHIFT_RUNS, "live")
        _run(experiment, sensor, [*_each(experiment, sensor, tasks, KNOCK_RUNS, "live"), *hammer])
    unadapted = _each(experiment, "none", (*XARM, *ADROIT), [*HOME_RUNS, *KNOCK_RUNS], "none")
    _run(experiment, "none", [*unadapted, *_each(experiment, "none", ["xarm-hammer"], SHIFT_RUNS, "none")])


def parts_3d(experiment: Experiment) -> None:
    """Geometry alone and learning alone, on the cells of `live_3d`."""
    for sensor, method in {"rgbd": "none", "none": "live"}.items():
        hammer = _each(experiment, sensor, ["xarm-hammer"], SHIFT_RUNS, method)
        _run(experiment, sensor, [*_each(experiment, sensor, (*XARM, *ADROIT), KNOCK_RUNS, method), *hammer])


def _miscalibrated(experiment: Experiment, runs: Runs, *, mended: bool) -> None:
    from movie_lab.benchmark.miscalibration import miscalibrated_reference

    name = "mended" if mended else "miscalibrated"
    cells = []
    for run in runs:
        folder = experiment.scratch / f"{name}-{run[1]}"
        if not folder.is_dir():
            save_reference(miscalibrated_reference(PUSH, "urdf", run[1], mended=mended), folder)
        cells += [cell for method in ("none", "live") for cell in _cells(PUSH, [run], method, folder, PLAIN_PUSH)]
    _run(experiment, name, cells)


def learning_3d(experiment: Experiment) -> None:
    seeds = range(SEED, SEED + MISCALIBRATIONS)
    moved, relensed = ([(shift, seed, EPISODES_PER_SHIFT) for seed in seeds] for shift in ("novel", OTHER_LENS))
    _miscalibrated(experiment, moved, mended=True)
    _miscalibrated(experiment, moved, mended=False)
    right = _each(experiment, "urdf", [PUSH], moved, "none", model=PLAIN_PUSH)
    _run(experiment, "urdf", [*right, *_each(experiment, "urdf", [PUSH], relensed, "none", "live", model=PLAIN_PUSH)])
    _run(experiment, "none", _each(experiment, "none", [PUSH], [*moved, *relensed], "none", "live", model=PLAIN_PUSH))


def limits_3d(experiment: Experiment) -> None:
    cells = []
    for task, shift in LIMITS:
        runs = [(shift, seed, EPISODES_PER_LIMIT // 4) for seed in range(SEED, SEED + 4)]
        cells += _each(experiment, "rgbd", [task], runs, "live")
    _run(experiment, "rgbd", cells)


def pose(experiment: Experiment) -> None:
    from movie_lab.benchmark.pose_runs import save_pose_figures

    references = {
        (task, sensor): reference_of(experiment, task, sensor) for task in XARM for sensor in ("rgbd", "urdf")
    }
    references |= {(task, "depth"): reference_of(experiment, task, "depth") for task in (PUSH, *ADROIT)}
    save_pose_figures(references, Path(os.environ.get("MOVIE_ROS_FOOTAGE", "footage")), SEED, experiment.results_file)


def pose_speed(experiment: Experiment) -> None:
    from movie_lab.benchmark.pose_speed import save_pose_speed

    save_pose_speed(experiment.results_file)


SETS = (frozen_3d, live_3d, parts_3d, learning_3d, limits_3d, pose, pose_speed)
