"""`movie-ros eval`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Overrides, Seed, Task, progress_display
from movie_ros.core.settings import split_pairs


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
    reference: Annotated[
        Path | None,
        typer.Option(
            help="Puts this reference's corrector before the model, or none.", show_default="`live`: the model's"
        ),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "cpu",
    backend: Annotated[str, typer.Option(help="onnx, torch, graph or auto, which may differ between runs.")] = "onnx",
    policy: Annotated[
        str | None, typer.Option(help="A frozen policy of your own in the model's place: FILE.onnx or module:Class.")
    ] = None,
) -> None:
    """Run one task, shift and method in one process, repeatably, without ROS."""
    from sim_bridge.evaluation_files import evaluate_into_files

    with progress_display() as show:
        result = evaluate_into_files(
            task,
            out,
            video,
            show,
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
            reference=reference,
            policy=policy,
        )
    print(
        f"{task}, shift {shift}, method {result.method}: {result.score_text()} over {episodes} episodes "
        f"({result.updates} updates, {result.swaps} swaps, {result.adapt_cpu_s:.1f} s adapting)"
    )
