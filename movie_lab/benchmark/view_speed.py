"""The corrector's time for a frame, and for making a reference."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_lab.benchmark.drawn_scene import drawn_scene, filmed
from movie_lab.benchmark.nodes import memory_mb
from movie_lab.benchmark.timing import in_turns
from movie_lab.benchmark.view_accuracy import error_px
from movie_lab.benchmark.view_cases import StillClip, Trial, frames_of, shaking, still_clip, turned
from movie_lab.benchmark.view_peers import METHODS, Correcting
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.view.geometry import IDENTITY, Size, resized, size_of
from movie_ros.view.turning import Turn

KNOCK = Turn(pan_deg=8, tilt_deg=-5, roll_deg=20, zoom=1.0)
VIDEO_RATE_HZ = 30
TIMED = ("corrector", "ORB", "SIFT")


def timed_clip(footage: Path | None, size: Size) -> StillClip:
    """A real clip if there is footage, and else a drawn scene."""
    if footage is None:
        rng = np.random.default_rng(0)
        scene = drawn_scene(0, size)
        return still_clip("drawn", [filmed(scene, rng) for _ in range(9)])
    folder = footage / ("franka_easyhec/color" if size == (640, 480) else "xarm7_realsense")
    return still_clip(str(folder.relative_to(footage)), [resized(frame, size) for frame in frames_of(folder)])


def time_frames(clip: StillClip, rounds: int) -> dict[str, Any]:
    """Each method's whole time for a frame, searches and the warp included, and its error."""
    cv2.setNumThreads(1)
    # Ten stills are far apart in time. Each is held for a second, as a camera would see a robot pause.
    frames = [frame for frame in clip.frames[:7] for _ in range(VIDEO_RATE_HZ)]
    held = StillClip(clip.name, clip.reference, frames, clip.lens)
    cases = {
        "at home": [Trial(frame, IDENTITY) for frame in frames],
        "turned": [turned(frame, KNOCK, clip.lens) for frame in frames],
        "shaking": list(shaking(held, np.random.default_rng(0))),
    }
    return {"scene": clip.name} | {case: _time_case(clip, trials, rounds) for case, trials in cases.items()}


def _time_case(clip: StillClip, trials: Sequence[Trial], rounds: int) -> dict[str, Any]:
    size = size_of(trials[0].frame)
    errors_px: dict[str, list[float]] = {method: [] for method in TIMED}
    answers: list[tuple[str, Trial, Any]] = []

    def work(method: str, corrector: Correcting) -> Callable[[], None]:
        remaining = cycle(trials)
        return lambda: answers.append((method, trial := next(remaining), corrector.correct(trial.frame).homography))

    works = {method: work(method, METHODS[method](clip.reference)) for method in TIMED}
    warping = cycle(trials)
    knock = turned(trials[0].frame, KNOCK, clip.lens).truth
    bare = {"warpPerspective": lambda: cv2.warpPerspective(next(warping).frame, knock, size)}
    # The slow ones apart, or they would empty the processor's cache before each of the others' frames.
    figures: dict[str, dict[str, Any]] = in_turns({**bare, "corrector": works.pop("corrector")}, rounds, mean=True)
    for method, one in works.items():
        figures |= in_turns({method: one}, rounds, mean=True)
    for method, trial, homography in answers:
        errors_px[method].append(np.inf if homography is None else error_px(homography, trial.truth, size))
    for method, errors in errors_px.items():
        p95_px = float(np.quantile(errors, 0.95, method="higher"))
        figures[method]["error_p95_px"] = round(p95_px, 2) if p95_px < np.inf else None
    return figures


def time_references(clip: StillClip, minutes: Sequence[int]) -> dict[str, dict[str, float]]:
    """`movie-ros reference` as a whole process, on H.264 videos that are so many minutes long."""
    import imageio_ffmpeg

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        piece = Path(folder, "ten_seconds.mp4")
        _encode(clip.frames[:10], piece)
        for length in minutes:
            video = Path(folder, f"{length}.mp4")
            repeating = ["-stream_loop", str(6 * length - 1), "-i", str(piece), "-c", "copy", str(video)]
            subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *repeating], check=True)
            figures[f"{length} min"] = _time_command("reference", str(video), "--out", f"{folder}/{length}")
    return figures


def _encode(frames: Sequence[Frame], path: Path) -> None:
    """A second of each frame, with x264's usual 250 frames between key frames."""
    import imageio.v2 as imageio

    options = ["-preset", "veryfast"]
    with closing(imageio.get_writer(path, fps=VIDEO_RATE_HZ, macro_block_size=2, output_params=options)) as writer:
        rng = np.random.default_rng(0)
        for frame in frames:
            takes = [filmed(frame, rng) for _ in range(3)]
            for number in range(VIDEO_RATE_HZ):
                writer.append_data(takes[number % len(takes)])


def _time_command(*arguments: str) -> dict[str, float]:
    started_s = time.monotonic()
    peak_mb = 0.0
    with subprocess.Popen([sys.executable, "-m", "movie_ros", *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, memory_mb(process.pid, "VmHWM"))
            time.sleep(0.02)
    if process.returncode:
        raise ConfigError(f"`movie-ros {' '.join(arguments)}` failed.")
    return {"seconds": round(time.monotonic() - started_s, 1), "memory_mb": round(peak_mb)}
