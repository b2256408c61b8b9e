"""The corrector before other people's policies. On Meta-World, a file holds one policy's runs in one column."""

import json
import subprocess
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import cv2
from joblib import Parallel, delayed

from movie_lab.benchmark.black_box_peers import SiftHomography, TruePose, Unrepaired
from movie_lab.experiments.in_3d import reference_of
from movie_lab.experiments.runner import Experiment
from movie_lab.experiments.views import KNOCKS, TEN_DEGREE_TURNS
from movie_ros.core.files import write_atomically
from movie_ros.model.catalog import NO_REFERENCE, shipped_clones
from movie_ros.view.corrector import Corrector
from sim_bridge.black_box_evaluation import FROZEN_IMAGE, evaluate_black_box
from sim_bridge.shifts import FOUR_SHIFTS

SEED = 3000
# Each row's shifts, and the episodes under each. Every shift has a seed of its own.
ROWS = {"turned": (TEN_DEGREE_TURNS, 3), "four shifts": (FOUR_SHIFTS, 8), "knocks": (KNOCKS, 2)}
ACT = "ACT"
ACT_TASK = "metaworld-window-open"
ACT_FOLDER = Path("out/act")
ACT_EPISODES = 100
ACT_STEPS = 2500
SWAP_STARTS = 5


@dataclass(frozen=True)
class Column:
    sensor: str
    moves: bool = True  # if not, the same episodes are played on the training view
    frozen_image: bool = False
    peer: type[SiftHomography | Corrector] | None = None
    rows: tuple[str, ...] = tuple(ROWS)


COLUMNS = {
    "home": Column(NO_REFERENCE, moves=False),
    "rgbd": Column("rgbd"),
    "urdf": Column("urdf"),
    "rgb": Column("rgb"),
    "none": Column(NO_REFERENCE),
    "sift": Column("rgb", peer=SiftHomography),
    "true_pose": Column("rgbd", peer=TruePose),
    "frozen_image": Column(NO_REFERENCE, moves=False, frozen_image=True),
    "rgb_unrepaired": Column("rgb", peer=Unrepaired, rows=("turned",)),
    "urdf_unrepaired": Column("urdf", peer=Unrepaired, rows=("four shifts",)),
}


def measured_column(task: str, policy: Path, column: Column, reference: Path, first_seed: int) -> dict[str, Any]:
    cv2.setNumThreads(1)
    peer: dict[str, Any] = {"make_corrector": column.peer} if column.peer else {}
    plan = [(row, shift, episodes) for row, (shifts, episodes) in ROWS.items() for shift in shifts]
    runs = []
    for seed, (row, shift, episodes) in enumerate(plan, first_seed):
        if row not in column.rows:
            continue
        result = evaluate_black_box(
            task,
            str(policy),
            shift=shift if column.moves else "none",
            episodes=episodes,
            seed=seed,
            settings={FROZEN_IMAGE: column.frozen_image},
            reference=reference,
            **peer,
        )
        lost = sum((episode.view_states or {}).get("lost", 0) for episode in result.episodes)
        runs.append(
            {
                "row": row,
                "shift": shift,
                "seed": seed,
                "successes": [int(episode.success) for episode in result.episodes],
                "frames": sum(episode.steps for episode in result.episodes),
                "lost_frames": lost,
            }
        )
    return {"task": task, "policy_sha256": result.model_hash, "runs": runs}


def _save_column(task: str, policy: Path, column: Column, reference: Path, out: Path) -> None:
    text = json.dumps(measured_column(task, policy, column, reference, SEED))
    write_atomically(out, text.replace('{"row"', '\n {"row"').encode() + b"\n")
    print(f"Saved {out}", flush=True)


def _trained_act(experiment: Experiment) -> Path:
    file = ACT_FOLDER / "act.onnx"
    episodes = ACT_FOLDER / "episodes"
    if not episodes.exists():
        experiment.run("collect", task=ACT_TASK, episodes=ACT_EPISODES, noise=0.05, out=episodes)
    if not file.exists():
        _run_with_lerobot("movie_lab.clones.act", episodes, file, f"--steps={ACT_STEPS}")
    return file


def metaworld(experiment: Experiment) -> None:
    subjects = {task.removeprefix("metaworld-"): (task, file) for task, file in shipped_clones().items()}
    wanted = product(shipped_clones(), {column.sensor for column in COLUMNS.values()})
    Parallel(-1, prefer="threads")(delayed(reference_of)(experiment, task, sensor) for task, sensor in wanted)
    jobs = []
    for name, column in COLUMNS.items():
        for subject in (*subjects, ACT):
            out = experiment.results / name / f"{subject}.json"
            if not out.exists():
                task, policy = subjects.get(subject) or (ACT_TASK, _trained_act(experiment))
                jobs.append(
                    delayed(_save_column)(task, policy, column, reference_of(experiment, task, column.sensor), out)
                )
    Parallel(-1, batch_size=1)(jobs)


def adapters(experiment: Experiment) -> None:
    _run_with_lerobot("movie_lab.benchmark.adapter_speed", experiment.results_file)


def swaps(experiment: Experiment) -> None:
    from movie_lab.benchmark.swap_time import time_swap  # needs ROS

    experiment.results_file.write_text(json.dumps([time_swap(seed) for seed in range(SWAP_STARTS)]) + "\n")


def _run_with_lerobot(module: str, *arguments: object) -> None:
    subprocess.run(["scripts/setup_lerobot"], check=True)
    subprocess.run([".venv/lerobot/bin/python", "-m", module, *map(str, arguments)], check=True)


SETS = metaworld, adapters, swaps
