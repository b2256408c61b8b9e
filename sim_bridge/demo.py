"""The demo: push a cube, knock the camera, fail, correct the view and succeed again, over the real nodes."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path

from movie_ros import graph
from movie_ros.core.errors import INTERRUPTED_EXIT_CODE
from movie_ros.core.files import claimed
from movie_ros.core.progress import Show, show_nothing
from movie_ros.model.catalog import model_folder, read_config
from movie_ros.recording.video import require_video_path
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import Runner
from sim_bridge.demo_recorder import DemoRecorder, Phase
from sim_bridge.rendering import select_gl
from sim_bridge.shifts import DEMO_KNOCK

TASK = "xarm-push"
SHOWN_LOG_LINES = 10


def run_demo(
    out: Path,
    episodes: int,
    launch_arguments: Mapping[str, object],
    display: Callable[[], AbstractContextManager[Show]],
) -> int:
    """`episodes` is the length of a phase; the last has twice as many. Returns the exit code."""
    phases = [
        Phase("1. Training view", range(episodes)),
        Phase("2. Camera knocked, nothing done", range(episodes, 2 * episodes)),
        Phase("3. Camera knocked, view corrected", range(2 * episodes, 4 * episodes), adapts=True),
    ]
    video = out / "demo.mp4"
    results = out / "result.json"
    log = out / "nodes.log"
    require_video_path(video)
    select_gl()
    story = {"task": TASK, "shift_at": f"{episodes}:{DEMO_KNOCK}", "episodes": 4 * episodes, "adapt": False}
    built = graph.build("sim.launch.py", {**story, **launch_arguments, "out": str(results)})
    simulator = next(node for node in built.nodes if node.executable == "sim_node")
    simulator.parameters["correct_from"] = phases[-1].episodes.start
    period_ns = read_config(model_folder(TASK, None)).action.period_ns

    stopping = catch_stop_signals()
    print("Starting the camera, policy, adaptation and status nodes...", flush=True)
    with claimed([video, log]), closing(DemoRecorder(built, phases, period_ns)) as recorder:
        with log.open("wb") as log_file, Runner(built, log_file) as runner:
            while not (stopping() or runner.ended() or recorder.status_url):
                recorder.advance(show_nothing)
            if url := recorder.status_url:
                print(f"Dashboard: {url}/\nStatus: {url}/adaptation/status", flush=True)
            with display() as show:
                while not (stopping() or runner.ended()):
                    recorder.advance(show)
        if runner.failures:
            last_lines = log.read_text(errors="replace").splitlines()[-SHOWN_LOG_LINES:]
            print(*last_lines, f"The whole log: {log}", sep="\n", file=sys.stderr)
        for phase in phases:
            if done := recorder.successes(phase):
                print(f"{phase.title + ':':36} {sum(done) / len(done):4.0%} success ({sum(done)} of {len(done)})")
        if recorder.successes(phases[0]):
            recorder.save_video(video)
            print(f"Video: {video}\nResults: {results}\nThe dashboard and status ended with the nodes.")
    return runner.exit_code or (INTERRUPTED_EXIT_CODE if stopping() else 0)
