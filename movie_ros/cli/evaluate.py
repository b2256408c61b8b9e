"""`movie-ros eval`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Overrides, Seed, Task, progress_display
from movie_ros.core.environment import Frame
from movie_ros.core.files import require_writable
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.recording.results import RunResult


def evaluate(
    task: Task,
    shift: Annotated[str, typer.Option(help="A name, pose:azimuth_deg=30,... or several joined with +.")] = "none",
    method: Annotated[str, typer.Option(help="See `movie-ros list`, or module:Class.")] = "live",
    episodes: Annotated[int, typer.Option(min=1)] = 20,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="A JSON file, rewritten after each episode.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model folder, instead of the shipped one.")] = None,
    shift_at: Annotated[list[str] | None, typer.Option(metavar="EPISODE:SHIFT", help="Repeatable; from 0.")] = None,
    overrides: Overrides = None,
    video: Annotated[Path | None, typer.Option(help="An MP4 file of the camera's and the policy's view.")] = None,
    memory: Annotated[Path | None, typer.Option(help="A file that keeps the adaptation between runs.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "cpu",
    backend: Annotated[str, typer.Option(help="onnx, torch, graph or auto, which may differ between runs.")] = "onnx",
) -> None:
    """Run one task, shift and method in one process, repeatably, without ROS."""
    import sim_bridge
    from movie_ros.recording.video import Video

    if out:
        require_writable(out)
    with progress_display() as show, ExitStack() as cleanup:
        if video:
            period_s = read_config(model_folder(task, model)).action.period_s
            film = cleanup.enter_context(closing(Video(video, period_s)))

        def on_episode(run: RunResult) -> None:
            show("episodes", len(run.episodes) / episodes, f"{run.score_text()}, {run.swaps} swaps")
            if out:
                run.save(out)

        def on_frame(run: RunResult, frame: Frame, corrected: Frame) -> None:
            note = f"episode {len(run.episodes)}, {run.swaps} swaps"
            film.add(f"{task}, {method}", note, [("camera", frame), ("policy, after the STN", corrected)])

        result = sim_bridge.evaluate(
            task,
            shift=shift,
            method=method,
            episodes=episodes,
            seed=seed,
            model=model,
            shift_at=shift_at or (),
            settings=split_pairs(overrides or []),
            memory=memory,
            device=device,
            backend=backend,
            on_episode=on_episode,
            on_frame=on_frame if video else None,
        )
    print(
        f"{task}, shift {shift}, method {method}: {result.score_text()} over {episodes} episodes "
        f"({result.updates} updates, {result.swaps} swaps, {result.adapt_cpu_s:.1f} s adapting)"
    )
