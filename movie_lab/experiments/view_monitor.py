"""Watches the view monitor at every step while the teacher acts."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import torch

from movie_lab.teachers.recipes import teacher_of, teaching
from movie_ros.adaptation.monitor import ViewMonitor
from movie_ros.core.environment import episode_seed
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.core.noise import slow_noise
from movie_ros.model.catalog import model_folder
from movie_ros.model.folder import load_model
from movie_ros.recording.episodes import record
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env

STILL_CAMERA_EPISODES = {"none": 200, "occluder": 20, "clutter": 20, "daylight": 20}


def watch(task: str, moves: list[str]) -> dict[str, object]:
    model = load_model(model_folder(task, None))
    numbers = iter(range(10**6))
    assert model.preparation
    monitor = ViewMonitor(model.preparation, model.config.observation.width_px)
    with closing(make_env(task)) as env:
        cell = teaching(task, env)
        teacher = teacher_of(task, cell)

        def alarms(shift: str) -> Iterator[bool]:
            env.shift = parse_shift(shift)
            seed = episode_seed(0, next(numbers))
            noises = slow_noise(seed, env.action_spec.size, 0.2)
            for frame in record(env, lambda *_: teacher(cell.teacher_state()), seed, noises=noises).images:
                monitor.observe(frame)
                yield bool(monitor.reading.shifted)

        def delay_s(shift: str) -> float | None:
            list(alarms("none"))
            raised = list(alarms(shift))
            return round((raised.index(True) + 1) * env.action_spec.period_s, 2) if any(raised) else None

        false_alarms = {
            shift: {"episodes": count, "with_alarm": sum(max(alarms(shift)) for _ in range(count))}
            for shift, count in STILL_CAMERA_EPISODES.items()
        }
        return {"still_camera": false_alarms, "delay_s": {shift: delay_s(shift) for shift in moves}}


def save_monitor_figures(out: Path, moves: list[str]) -> None:
    torch.set_num_threads(1)
    figures = {task: watch(task, moves) for task in ("xarm-reach", "xarm-push")}
    write_atomically(out, json_bytes(figures))
