"""Users' folders of pictures."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from movie_ros.camera.resize import fitted
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, listed, tell_user
from movie_ros.core.paths import user_path
from movie_ros.core.specs import ObservationSpec

PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".webp")
_tell_once = cache(tell_user)  # a grid opens the same folder for each cell


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """At any depth, sorted. Hidden files, such as the `._` twins that macOS adds, are left out."""
    folder = user_path(folder)
    if not folder.is_dir():
        raise ConfigError(f"{folder} is not a folder. Name one that holds {', '.join(suffixes)} files.")
    found = sorted(file for file in folder.rglob("[!.]*") if not file.is_dir())
    files = [file for file in found if file.suffix.lower() in suffixes]
    if not files:
        raise ConfigError(f"{folder} holds no {', '.join(suffixes)} file.")
    if others := [str(file.relative_to(folder)) for file in found if file.suffix.lower() not in suffixes]:
        _tell_once(f"Left out of {folder}: {listed(others)}. Only {', '.join(suffixes)} files are read.")
    return files


def square(picture: Frame, side_px: int) -> Frame:
    return fitted(picture, ObservationSpec(height_px=side_px, width_px=side_px))


def read_square(file: Path, side_px: int) -> Frame:
    picture = cv2.imread(str(file))
    if picture is None:
        raise ConfigError(f"{file} is not a picture that OpenCV can read. Remove it, or save it again as PNG.")
    return square(np.asarray(picture[..., ::-1], np.uint8), side_px)
