"""A run whose results and video are saved as it goes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from movie_ros.core.environment import Frame
from movie_ros.core.files import claimed, require_distinct
from movie_ros.core.progress import Show
from movie_ros.model.catalog import black_box_inputs, black_box_of, model_folder, read_config, run_inputs
from movie_ros.recording.results import RunResult
from movie_ros.recording.video import Video
from sim_bridge.evaluation import evaluate
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import describe_task, require_task


def evaluate_into_files(task: str, out: Path | None, video: Path | None, show: Show, **run: Any) -> RunResult:
    """`run` holds all of `evaluate`'s other arguments but its callbacks."""
    require_task(task)
    black_box = black_box_of(task, run.get("policy"), run["model"], run["method"], run["memory"])
    folder = None if black_box else model_folder(task, run["model"], run["memory"])
    inputs = run_inputs(folder, run["reference"]) if folder else black_box_inputs(black_box or "", run["reference"])
    backgrounds = Schedule(run["shift"], run["shift_at"], run["episodes"]).files()
    require_distinct([out, video, run["memory"]], [*inputs, *backgrounds])
    with claimed([out, video]), ExitStack() as cleanup:
        if video:
            action = read_config(folder).action if folder else describe_task(task)[0].action
            film = cleanup.enter_context(Video(video, action.period_s))

        def on_episode(result: RunResult) -> None:
            show("episodes", len(result.episodes) / run["episodes"], f"{result.score_text()}, {result.swaps} swaps")
            if out:
                result.save(out)

        def on_frame(result: RunResult, frame: Frame, corrected: Frame) -> None:
            note = f"episode {len(result.episodes)}, {result.swaps} swaps"
            seen = "policy" if black_box else "policy, after the STN"
            film.add(f"{task}, {result.method}", note, [("camera", frame), (seen, corrected)])

        return evaluate(task, **run, on_episode=on_episode, on_frame=on_frame if video else None)
