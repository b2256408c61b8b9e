"""Backgrounds for testing: a user's videos, or waves. Training's overlays are made in another way."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from movie_ros.camera.pictures import PICTURE_SUFFIXES, files_in, read_square, square
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError

SIDE_PX = 84
WAVES = 24
MAX_FRAMES = 500  # of a video; an episode is no longer
VIDEO_SUFFIXES = (".avi", ".mkv", ".mov", ".mp4", ".webm")


def waves(rng: np.random.Generator, step: int) -> Frame:
    """Travelling waves, coarse and fine, squashed into patches of colour with sharp edges."""
    cycles = np.exp(rng.uniform(np.log(0.5), np.log(12), WAVES))
    wave_numbers = 2 * np.pi * cycles * np.exp(2j * np.pi * rng.random(WAVES))
    phases = np.exp(1j * (2 * np.pi * rng.random(WAVES) + rng.normal(0, 0.1, WAVES) * step))
    colours = (rng.normal(0, 0.5, (WAVES, 1)) + rng.normal(0, 0.3, (WAVES, 3))) / np.sqrt(cycles)[:, None]
    rows, columns = np.exp(1j * np.linspace(0, [wave_numbers.real, wave_numbers.imag], SIDE_PX)).swapaxes(0, 1)
    field = (rows @ (columns[..., None] * phases[:, None] * colours)).real
    return np.asarray(255 * (rng.uniform(0.35, 0.65, 3) + 0.3 * np.tanh(2 * field) + 0.03 * field).clip(0, 1), np.uint8)


class VideoFolder:
    """A video is a file, or a folder of pictures in the order of their names."""

    def __init__(self, folder: Path) -> None:
        files = files_in(folder, (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES))
        self._videos = sorted({file if file.suffix.lower() in VIDEO_SUFFIXES else file.parent for file in files})
        self.files = files
        self._playing: tuple[Path, list[Frame]] | None = None

    def frame(self, rng: np.random.Generator, step: int) -> Frame:
        """Plays forwards and then backwards, so that the picture never jumps."""
        video = self._videos[rng.integers(len(self._videos))]
        if not self._playing or self._playing[0] != video:
            self._playing = video, list(itertools.islice(self._frames(video), MAX_FRAMES))
        if not (frames := self._playing[1]):
            raise ConfigError(f"{video} has no frame that OpenCV can read. Remove it, or convert it to H.264.")
        place = (int(rng.integers(len(frames))) + step) % (2 * len(frames))
        return frames[min(place, 2 * len(frames) - 1 - place)]

    def _frames(self, video: Path) -> Iterator[Frame]:
        if video.is_dir():
            pictures = (file for file in self.files if file.parent == video and file not in self._videos)
            yield from (read_square(file, SIDE_PX) for file in pictures)
            return
        capture = cv2.VideoCapture(str(video.resolve()))
        while capture.grab():
            yield square(np.asarray(capture.retrieve()[1][..., ::-1], np.uint8), SIDE_PX)
