"""The two measurements of `bench view`."""

from pathlib import Path
from typing import Any

import cv2

import movie_ros
from movie_lab.benchmark import view_accuracy, view_cases
from movie_lab.benchmark.lab_episodes import TRAINING_EPISODES, write_lab_episodes
from movie_lab.benchmark.view_peers import METHODS
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.progress import Show
from movie_ros.model.catalog import CONFIG_FILE
from movie_ros.ros.runner import require_ros

LAB_TRAINING = {"encoder_updates": 2000, "localiser_updates": 4000}


def measure_view(footage: Path, lab: Path | None, seed: int, out: Path, show: Show) -> None:
    """The corrector's accuracy or, with a folder `lab` to train a model in, the real nodes on the lab's episodes."""
    made = [lab / "model", lab / "episodes"] if lab else []
    with claimed([out], [footage, *made]):
        figures = _main_job(footage, lab, seed, show) if lab else _accuracy(footage, seed, show)
        write_atomically(out, json_bytes({"format_version": 1, "seed": seed, **figures}))


def _accuracy(footage: Path, seed: int, show: Show) -> dict[str, Any]:
    cv2.setNumThreads(1)
    clips = list(view_cases.still_clips(footage, view_cases.REPORTED_ROOMS))
    return {
        "known_moves": view_accuracy.known_moves(clips, seed, METHODS, lambda case: show(case, 1, "")),
        "unknown_views": view_accuracy.unknown_views(clips, seed, METHODS),
        "real_moves": view_accuracy.real_moves(footage, METHODS),
    }


def _main_job(footage: Path, folder: Path, seed: int, show: Show) -> dict[str, Any]:
    require_ros()
    from movie_lab.benchmark.lab_nodes import main_job

    model = folder / "model"
    if not (model / CONFIG_FILE).exists():
        write_lab_episodes(footage, TRAINING_EPISODES, folder / "episodes")
        movie_ros.train(folder / "episodes", model, settings=LAB_TRAINING, seed=seed, device="cpu", show=show)
    return main_job(footage, model)
