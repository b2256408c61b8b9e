"""Corrects recorded footage, into a file of each frame's state and perhaps a video."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import cv2

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, FrameError, tell_user
from movie_ros.core.files import partial_path, write_together
from movie_ros.recording.clips import Clip, Shot
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import Size, resized, size_of

FORMAT_VERSION = 1


def corrections_of(clips: Sequence[Clip], corrector: Corrector) -> Iterator[tuple[Shot, Correction]]:
    for clip in clips:
        for shot in clip.shots(None):
            try:
                yield shot, corrector.correct(shot.picture, shot.depth_m, shot.joints)
            except FrameError as error:
                raise ConfigError(f"{shot.file}: {error}") from None


def correct_footage(clips: Sequence[Clip], corrector: Corrector, out: Path, video: Path | None) -> Counter[str]:
    """Returns how many frames were in each state. If it fails, neither file is changed."""
    rows = []
    warned = False
    states = Counter[str]()
    with ExitStack() as cleanup:
        film = cleanup.enter_context(closing(_Film(video, clips[0].period_s))) if video else None
        for shot, correction in corrections_of(clips, corrector):
            if film:
                film.add(correction.frame)
            states[correction.state] += 1
            if correction.warning and not warned:
                warned = True
                tell_user(f"Frame {shot.number} of {shot.file}: {correction.warning}")
            rows.append(json.dumps(row_of(shot, correction)))
        filmed = {film.path: film.finished()} if film else {}
        write_together({**filmed, out: report_text(states, rows)})
    return states


def row_of(shot: Shot, correction: Correction) -> dict[str, object]:
    return {
        "state": correction.state,
        "shift_px": None if correction.shift_px is None else round(correction.shift_px, 3),
        "homography": None if correction.homography is None else correction.homography.tolist(),
        "unseen_share": round(correction.unseen_share, 4),
        "pose": None if correction.pose is None else correction.pose.round(6).tolist(),
        "outlook": correction.outlook and asdict(correction.outlook),
        "warning": correction.warning,
        "file": str(shot.file),
        "number": shot.number,
    }


def report_text(states: Counter[str], rows: Sequence[str], **fields: object) -> bytes:
    """JSON with a line for each frame."""
    head = json.dumps({"format_version": FORMAT_VERSION, "states": states, **fields}).removesuffix("}")
    return (head + ', "frames": [\n' + ",\n".join(rows) + "\n]}\n").encode()


class _Film:
    """An MP4 file under a temporary name. `close` removes whatever still has that name."""

    def __init__(self, path: Path, period_s: float) -> None:
        if path.suffix.lower() != ".mp4":
            raise ConfigError(f"Videos are saved as MP4: end {path} with .mp4.")
        self.path = path
        self._partial = partial_path(path, ".mp4").absolute()
        self._writer = cv2.VideoWriter()
        self._rate_hz = round(1 / period_s, 2)
        self._size: Size | None = None
        self._frames = 0

    def add(self, frame: Frame) -> None:
        if self._size is None:
            self._size = size_of(frame)
            if not self._writer.open(str(self._partial), self._writer.fourcc(*"mp4v"), self._rate_hz, self._size):
                raise ConfigError(f"OpenCV cannot write {self.path}. Choose another path, or leave out --video.")
        self._writer.write(cv2.cvtColor(resized(frame, self._size), cv2.COLOR_RGB2BGR))
        self._frames += 1

    def finished(self) -> Path:
        """OpenCV raises nothing when the disk is full, so the file's index is read back."""
        self._writer.release()
        written = cv2.VideoCapture(str(self._partial), cv2.CAP_FFMPEG)
        frames = written.get(cv2.CAP_PROP_FRAME_COUNT)
        written.release()
        if frames != self._frames:
            raise ConfigError(f"Cannot write {self.path}: it was cut short. Free some space, or choose another path.")
        return self._partial

    def close(self) -> None:
        self._writer.release()
        self._partial.unlink(missing_ok=True)
