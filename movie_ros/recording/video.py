"""Videos of the camera's picture beside the policy's."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import require_writable

PANEL_PX = 256
WHITE = (235, 235, 235)


def require_video_path(path: Path) -> None:
    if path.suffix.lower() != ".mp4":
        raise ConfigError(f"Videos are saved as MP4: end {path} with .mp4.")
    if not find_spec("imageio_ffmpeg"):
        raise ConfigError("Saving a video needs imageio-ffmpeg: install the [sim] extra.")
    require_writable(path)


class Video:
    def __init__(self, path: Path, period_s: float) -> None:
        require_video_path(path)
        import imageio.v2 as imageio

        self._writer = imageio.get_writer(path, fps=1 / period_s, output_params=["-preset", "veryfast"])

    def add(self, title: str, note: str, panels: Sequence[tuple[str, Frame]]) -> None:
        columns = []
        for label, frame in panels:
            picture = cv2.resize(frame, (PANEL_PX, PANEL_PX), interpolation=cv2.INTER_NEAREST_EXACT)
            columns.append(np.vstack([_strip(label, PANEL_PX, 24, 0.42), picture]))
        width_px = PANEL_PX * len(panels)
        rows = [_strip(title, width_px, 32, 0.62), np.hstack(columns), _strip(note, width_px, 24, 0.42)]
        self._writer.append_data(np.vstack(rows))

    def close(self) -> None:
        self._writer.close()


def _strip(text: str, width_px: int, height_px: int, scale: float) -> Frame:
    strip = np.full((height_px, width_px, 3), 24, np.uint8)
    cv2.putText(strip, text, (8, height_px - 8), cv2.FONT_HERSHEY_SIMPLEX, scale, WHITE, 1, cv2.LINE_AA)
    return strip
