"""`movie-ros demo`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from movie_ros import graph
from movie_ros.cli.console import Seed, progress_display
from movie_ros.core.files import require_writable
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import Runner, require_ros
from sim_bridge.rendering import select_gl

TASK = "xarm-push"
KNOCK = "pose:azimuth_deg=40,roll_deg=70"


def demo(
    out: Annotated[Path, typer.Option(help="A folder for the video, results and log.")] = Path("out/demo"),
    port: Annotated[int, typer.Option(help="Of the REST status; 0 takes any free one.")] = 8000,
    episodes: Annotated[int, typer.Option(min=1, max=20, help="Per phase; the last has twice as many.")] = 5,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Push a cube, knock the camera, fail, adapt and succeed again, over real ROS 2 nodes."""
    require_ros()
    from movie_ros.recording.video import require_video_path
    from movie_ros.ros.demo import Director, Phase

    phases = [
        Phase("1. Training view", range(episodes)),
        Phase("2. Camera knocked, adaptation off", range(episodes, 2 * episodes)),
        Phase("3. Camera knocked, adaptation on", range(2 * episodes, 4 * episodes), adapts=True),
    ]
    video, results, log = out / "demo.mp4", out / "result.json", out / "nodes.log"
    require_video_path(video)
    require_writable(log)
    select_gl()
    arguments = {"task": TASK, "shift_at": f"{episodes}:{KNOCK}", "episodes": 4 * episodes, "adapt": False}
    built = graph.build(
        "sim.launch.py", arguments | {"port": port, "seed": seed, "device": device, "out": str(results)}
    )
    stopping = catch_stop_signals()
    print("Starting the camera, policy, adaptation and status nodes...", flush=True)
    period_ns = read_config(model_folder(TASK, None)).action.period_ns
    with closing(Director(built, phases, period_ns)) as director:
        with log.open("wb") as log_file, Runner(built, log_file) as runner:
            while not (stopping() or runner.ended() or director.status_url):
                director.advance(lambda *_: None)
            if director.status_url:
                print(f"Dashboard: {director.status_url}/\nStatus: {director.status_url}/adaptation/status", flush=True)
            with progress_display() as show:
                while not (stopping() or runner.ended()):
                    director.advance(show)
        if runner.failures:
            print(
                *log.read_text(errors="replace").splitlines()[-10:], f"The whole log: {log}", sep="\n", file=sys.stderr
            )
        for phase in phases:
            if done := director.successes(phase):
                print(f"{phase.title + ':':36} {sum(done) / len(done):4.0%} success ({sum(done)} of {len(done)})")
        if director.successes(phases[0]):
            director.save_video(video)
            print(f"Video: {video}\nResults: {results}\nThe dashboard and status ended with the nodes.")
    raise typer.Exit(runner.exit_code or (130 if stopping() else 0))
