"""A run whose results and video are saved as it goes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from movie_ros.core.environment import Frame
from movie_ros.core.files import claimed, require_distinct
from movie_ros.core.progress import Show
from movie_ros.model.catalog import model_folder, read_config, run_inputs
from movie_ros.recording.results import RunResult
from movie_ros.recording.video import Video
from sim_bridge.evaluation import evaluate
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import require_task


def evaluate_into_files(task: str, out: Path | None, video: Path | None, show: Show, **run: Any) -> RunResult:
    """`run` holds all of `evaluate`'s other arguments but its callbacks."""
    require_task(task)
    folder = model_folder(task, run["model"])
    backgrounds = Schedule(run["shift"], run["shift_at"], run["episodes"]).files()
    require_distinct([out, video, run["memory"]], [*run_inputs(folder, run["reference"]), *backgrounds])
    with claimed([out, video]), ExitStack() as cleanup:
        if video:
            film = cleanup.enter_context(Video(video, read_config(folder).action.period_s))

        def on_episode(result: RunResult) -> None:
            show("episodes", len(result.episodes) / run["episodes"], f"{result.score_text()}, {result.swaps} swaps")
            if out:
                result.save(out)

        def on_frame(result: RunResult, frame: Frame, corrected: Frame) -> None:
            note = f"episode {len(result.episodes)}, {result.swaps} swaps"
            film.add(f"{task}, {result.method}", note, [("camera", frame), ("policy, after the STN", corrected)])

        return evaluate(task, **run, on_episode=on_episode, on_frame=on_frame if video else None)
