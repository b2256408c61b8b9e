"""How right the corrector is on real footage, beside no correction and feature matching."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_lab.benchmark.lab_episodes import EARLIER_EPISODES, LATER_EPISODES, TRAINING_EPISODES
from movie_lab.benchmark.view_cases import CASES, StillClip, Trial, frames_of, reference_of_frames, strangers
from movie_lab.benchmark.view_peers import METHODS, Correcting
from movie_ros.core.environment import Frame
from movie_ros.view.corrector import Correction
from movie_ros.view.geometry import IDENTITY, Matrix, Size, mapped, mean_distance, middle_points, size_of

STANDARD_WIDTH_PX = 320  # errors are scaled to a picture this wide
WRONG_FROM_PX = 2.0  # twice the accuracy that a correction is meant to have
Figures = dict[str, Any]


def error_px(homography: Matrix, truth: Matrix, size: Size) -> float:
    """How far from their places the points of the reference's middle half are put."""
    distance_px = mean_distance(homography @ np.linalg.inv(truth), IDENTITY, middle_points(size))
    return distance_px * STANDARD_WIDTH_PX / size[0]


class Tally:
    def __init__(self) -> None:
        self._states = Counter[str]()
        self._errors_px = list[float]()
        self._wrong = 0
        self._touched = 0

    def run(self, corrector: Correcting, trials: Iterable[Trial]) -> None:
        for trial in trials:
            found = corrector.correct(trial.frame)
            error = (
                np.inf if found.homography is None else error_px(found.homography, trial.truth, size_of(trial.frame))
            )
            self._wrong += int(found.state in ("home", "corrected") and error > WRONG_FROM_PX)
            if not trial.settling:
                self._states[found.state] += 1
                self._errors_px.append(error)
                self._touched += int(not np.array_equal(found.frame, trial.frame))

    def figures(self) -> Figures:
        """A lost frame counts as an endless error, and a quantile that is endless is null."""
        p50_px, p95_px = np.quantile(self._errors_px, [0.5, 0.95], method="higher").tolist()
        errors = {name: round(px, 2) if px < np.inf else None for name, px in (("p50_px", p50_px), ("p95_px", p95_px))}
        return {
            "frames": len(self._errors_px),
            **errors,
            "wrong": self._wrong,
            "touched": self._touched,
            **self._states,
        }


def known_moves(clips: Sequence[StillClip], seed: int, methods: Iterable[str], show: Callable[[str], None]) -> Figures:
    """By case and method. Every method gets the same frames."""
    figures: Figures = {}
    for number, (case, (trials_of, draws)) in enumerate(CASES.items()):
        tallies = {method: Tally() for method in methods}
        rng = np.random.default_rng([seed, number])
        for clip in clips:
            for _ in range(draws):
                trials = list(trials_of(clip, rng))
                for method, tally in tallies.items():
                    tally.run(METHODS[method](clip.reference), trials)
        figures[case] = {method: tally.figures() for method, tally in tallies.items()}
        show(case)
    return figures


def unknown_views(clips: Sequence[StillClip], seed: int, methods: Iterable[str]) -> Figures:
    """By case and method, how many frames were in each state. Each comes after a frame of the right view."""
    states: dict[str, dict[str, Counter[str]]] = {}
    for method in methods:
        rng = np.random.default_rng(seed)
        for clip in clips:
            corrector = METHODS[method](clip.reference)
            for case, frames in strangers(clip, list(clips), rng).items():
                for frame in frames:
                    corrector.correct(clip.frames[0])
                    states.setdefault(case, {}).setdefault(method, Counter())[corrector.correct(frame).state] += 1
    return states


def real_moves(footage: Path, methods: Iterable[str]) -> Figures:
    """The cameras that really were moved, for which there is no true homography."""

    def episode(number: int) -> list[Frame]:
        return frames_of(footage / "lab" / f"{number:04}" / "scene.mp4")

    home = [frame for number in TRAINING_EPISODES for frame in episode(number)]
    runs = {f"lab {number}": (home, episode(number)) for number in (*LATER_EPISODES, *EARLIER_EPISODES)}
    left, right = (frames_of(*(footage / "kuka_stereo").glob(f"{side}_img_*.jpg")) for side in ("left", "right"))
    runs["kuka_stereo"] = left, right
    references = {id(frames): reference_of_frames(frames) for frames in (home, left)}
    figures: Figures = {}
    for name, (training, frames) in runs.items():
        figures[name] = {}
        for method in methods:
            corrector = METHODS[method](references[id(training)])
            figures[name][method] = _summary([corrector.correct(frame) for frame in frames], training)
    return figures


def _summary(corrections: list[Correction], training: list[Frame]) -> Figures:
    figures: Figures = dict(Counter(correction.state for correction in corrections))
    figures["colour_distance"] = round(colour_distance([one.frame for one in corrections], training), 1)
    points = middle_points(size_of(training[0]))
    if places := [mapped(one.homography, points) for one in corrections if one.homography is not None]:
        figures["most_shift_px"] = round(float(np.linalg.norm(places - points, axis=2).mean(1).max()), 1)
        strays_px = np.linalg.norm(places - np.median(places, axis=0), axis=2).mean(1)
        figures["most_stray_px"] = round(float(strays_px.max()), 1)
    return figures


def colour_distance(frames: list[Frame], training: list[Frame]) -> float:
    """The mean CIELAB distance to the nearest training frame, over the middle half of the picture.

    The corrector uses neither colour nor brightness, nor single training frames. The middle is never filled in from the
    reference, which would flatter it.
    """

    def middles(pictures: list[Frame]) -> np.typing.NDArray[np.float32]:
        height, width, _ = pictures[0].shape
        parts = (picture[height // 4 : -height // 4, width // 4 : -width // 4] for picture in pictures)
        small = (cv2.resize(part, (80, 48), interpolation=cv2.INTER_AREA).astype(np.float32) / 255 for part in parts)
        return np.array([cv2.cvtColor(part, cv2.COLOR_RGB2Lab) for part in small], np.float32)

    known = middles(training)
    return float(np.mean([np.linalg.norm(known - one, axis=-1).mean((1, 2)).min() for one in middles(frames)]))
