"""Videos of the camera's picture beside the policy's."""

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import partial_path, require_writable

PANEL_PX = 256
WHITE = (235, 235, 235)
ENCODING = "-vcodec libx264 -pix_fmt yuv420p -crf 25 -preset veryfast -f mp4"


def require_video_path(path: Path) -> None:
    if path.suffix.lower() != ".mp4":
        raise ConfigError(f"Videos are saved as MP4: end {path} with .mp4.")
    if not find_spec("imageio_ffmpeg"):
        raise ConfigError("Saving a video needs imageio-ffmpeg: install the [sim] extra.")
    require_writable(path)


class Video:
    """The file appears on `close`. As a context manager, it does not appear after an error."""

    def __init__(self, path: Path, period_s: float) -> None:
        require_video_path(path)
        self._path = path
        self._rate_hz = 1 / period_s
        self._ffmpeg: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self._stop_ffmpeg()
            partial_path(self._path).unlink(missing_ok=True)
        else:
            self.close()

    def add(self, title: str, note: str, panels: Sequence[tuple[str, Frame]]) -> None:
        columns = []
        for label, frame in panels:
            picture = cv2.resize(frame, (PANEL_PX, PANEL_PX), interpolation=cv2.INTER_NEAREST_EXACT)
            columns.append(np.vstack([_strip(label, PANEL_PX, 24, 0.42), picture]))
        width_px = PANEL_PX * len(panels)
        whole = np.vstack([_strip(title, width_px, 32, 0.62), np.hstack(columns), _strip(note, width_px, 24, 0.42)])
        self._ffmpeg = self._ffmpeg or self._start_ffmpeg(width_px, len(whole))
        assert self._ffmpeg.stdin
        try:
            self._ffmpeg.stdin.write(whole.tobytes())
        except BrokenPipeError:
            raise self._failure(self._stop_ffmpeg() or "ffmpeg ended early") from None

    def close(self) -> None:
        if self._ffmpeg is None:
            return
        if fault := self._stop_ffmpeg():
            raise self._failure(fault)
        partial_path(self._path).replace(self._path)

    def _start_ffmpeg(self, width_px: int, height_px: int) -> "subprocess.Popen[bytes]":
        """Not through imageio, which never looks at whether ffmpeg succeeded."""
        from imageio_ffmpeg import get_ffmpeg_exe

        source = f"-f rawvideo -pix_fmt rgb24 -s {width_px}x{height_px} -r {self._rate_hz:.2f} -i -"
        target = str(partial_path(self._path).absolute())
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115  closed when ffmpeg has ended
        command = [get_ffmpeg_exe(), "-y", "-loglevel", "error", *source.split(), *ENCODING.split(), target]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=self._complaints)

    def _stop_ffmpeg(self) -> str | None:
        """Returns what went wrong, if anything did."""
        ffmpeg = self._ffmpeg
        self._ffmpeg = None
        if not (ffmpeg and ffmpeg.stdin):
            return None
        with suppress(BrokenPipeError):
            ffmpeg.stdin.close()
        code = ffmpeg.wait()
        with self._complaints as complaints:
            complaints.seek(0)
            complaint = complaints.readline().decode(errors="replace").strip()
        return complaint or (f"ffmpeg ended with code {code}" if code else None)

    def _failure(self, fault: str) -> ConfigError:
        partial_path(self._path).unlink(missing_ok=True)
        return ConfigError(f"Cannot write {self._path}: {fault}. Free some space, or choose another path.")


def _strip(text: str, width_px: int, height_px: int, scale: float) -> Frame:
    strip = np.full((height_px, width_px, 3), 24, np.uint8)
    cv2.putText(strip, text, (8, height_px - 8), cv2.FONT_HERSHEY_SIMPLEX, scale, WHITE, 1, cv2.LINE_AA)
    return strip
