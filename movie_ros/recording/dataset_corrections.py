"""Tells in which episodes of a LeRobot dataset each camera had moved."""

import io
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Literal

from movie_ros.core.errors import ConfigError, listed, tell_user
from movie_ros.core.progress import Show
from movie_ros.recording.clips import Request
from movie_ros.recording.corrections import corrections_of, report_text, row_of
from movie_ros.recording.dataset_footage import dataset_clips
from movie_ros.recording.dataset_references import CAMERAS_FILE, folder_name
from movie_ros.recording.lerobot_dataset import Dataset, camera_name
from movie_ros.view.corrector import Corrector
from movie_ros.view.reference import Reference, load_reference
from movie_ros.view.swaps import SwapWatch

MOVED_FROM_SHARE = 0.1  # of an episode's frames: someone may nudge the table
LOST_FROM_SHARE = 0.5  # and someone may walk through the picture
Verdict = Literal["home", "moved", "lost", "swapped"]
WORDS = {"home": "at home", "moved": "moved", "lost": "lost", "swapped": "shows another camera's view"}
COLOURS = {"home": "tab:green", "moved": "tab:orange", "lost": "tab:red", "swapped": "tab:purple"}


@dataclass(frozen=True)
class EpisodeView:
    camera: str
    episode: int
    verdict: Verdict
    states: dict[str, int]
    shift_px: float | None  # the median of its frames that were away from home. None if all were lost.
    shows: str | None  # the other camera, if it is swapped


def references_for(dataset: Dataset, folder: Path, camera: str | None) -> dict[str, Path]:
    """By each camera's key. `folder` is one camera's reference, or holds one for each fixed camera."""
    if not (folder / CAMERAS_FILE).exists():
        return {dataset.camera_key(camera): folder}
    keys = [dataset.camera_key(camera)] if camera else list(dataset.cameras.values())
    folders = {key: folder / folder_name(camera_name(key)) for key in keys}
    for key in keys:
        if not folders[key].is_dir():
            tell_user(f"{camera_name(key)} has no reference in {folder}, and passes through.")
            del folders[key]
    if not folders:
        raise ConfigError(f"{folder} has no reference for {listed(list(map(camera_name, keys)))}. Make one for it.")
    return folders


def survey_dataset(dataset: Dataset, folders: Mapping[str, Path], show: Show) -> tuple[list[EpisodeView], bytes]:
    """Each camera's view in each episode, and the JSON report of those and of every frame."""
    references = {camera_name(key): load_reference(folder) for key, folder in folders.items()}
    views: list[EpisodeView] = []
    rows: list[str] = []
    for key in folders:
        views += _survey_camera(dataset, key, references, rows, show)
    states = sum((Counter(view.states) for view in views), Counter[str]())
    return views, report_text(states, rows, episodes=[asdict(view) for view in views])


def _survey_camera(
    dataset: Dataset, key: str, references: Mapping[str, Reference], rows: list[str], show: Show
) -> list[EpisodeView]:
    """Adds a row for each frame to `rows`."""
    camera = camera_name(key)
    reference = references[camera]
    swaps = SwapWatch({name: other for name, other in references.items() if name != camera})
    clips = dataset_clips(dataset, key, Request.for_reference(reference, None, tell_user))
    views = []
    with closing(Corrector(reference)) as corrector:
        for episode, clip in zip(dataset.episodes, clips, strict=True):
            states = Counter[str]()
            shown = Counter[str | None]()
            shifts_px = []
            swaps.forget()
            for shot, correction in corrections_of([clip], corrector):
                states[correction.state] += 1
                shown[swaps.shown(shot.picture, correction.shift_px, reference, shot.number * clip.period_s)] += 1
                shifts_px.append(correction.shift_px)
                rows.append(json.dumps(row_of(shot, correction) | {"camera": camera, "episode": episode.index}))
            views.append(_judged(camera, episode.index, states, shifts_px, shown.most_common(1)[0][0]))
            show(camera, len(views) / len(clips), "")
    return views


def _judged(
    camera: str, episode: int, states: Counter[str], shifts_px: Sequence[float | None], shows: str | None
) -> EpisodeView:
    away_px = list(filter(None, shifts_px))
    verdict: Verdict = "home"
    if shows:
        verdict = "swapped"
    elif states["lost"] >= LOST_FROM_SHARE * len(shifts_px):
        verdict = "lost"
    elif len(away_px) >= MOVED_FROM_SHARE * len(shifts_px):
        verdict = "moved"
    shift_px = {"home": 0.0, "moved": round(median(away_px or [0]), 1)}.get(verdict)
    return EpisodeView(camera, episode, verdict, dict(states), shift_px, shows)


def summary_lines(views: Sequence[EpisodeView]) -> list[str]:
    lines = []
    for camera in dict.fromkeys(view.camera for view in views):
        parts = []
        for verdict, words in WORDS.items():
            if episodes := [view.episode for view in views if (view.camera, view.verdict) == (camera, verdict)]:
                parts.append(f"{words} in {_spans(episodes)}")
        lines.append(f"{camera}: {'; '.join(parts)}.")
    return lines


def _spans(episodes: Sequence[int]) -> str:
    present = set(episodes)
    firsts = [number for number in episodes if number - 1 not in present]
    lasts = [number for number in episodes if number + 1 not in present]
    spans = (f"{first}-{last}" if last > first else str(first) for first, last in zip(firsts, lasts, strict=True))
    return f"{'episodes' if episodes[1:] else 'episode'} {', '.join(spans)}"


def plot_of(views: Sequence[EpisodeView]) -> bytes:
    """A PNG with a row for each camera."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    cameras = list(dict.fromkeys(view.camera for view in views))
    figure = Figure(figsize=(9, 0.6 + 2 * len(cameras)), layout="constrained")
    for camera, (axes,) in zip(cameras, figure.subplots(len(cameras), sharex=True, squeeze=False), strict=True):
        for verdict, colour in COLOURS.items():
            chosen = [view for view in views if (view.camera, view.verdict) == (camera, verdict)]
            if chosen:
                marker = "x" if chosen[0].shift_px is None else "o"
                places = [view.episode for view in chosen], [view.shift_px or 0.0 for view in chosen]
                axes.plot(*places, marker, color=colour, label=WORDS[verdict])
        axes.set_title(camera, parse_math=False)
        axes.set_ylabel("shift (px)")
        axes.update_datalim([(views[0].episode, 0), (views[0].episode, 1)])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.supxlabel("episode")
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()
