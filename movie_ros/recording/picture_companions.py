"""The depth and the joints beside a numbered picture, as calibration sets have them: depth_7.png and joints_7.npy."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from movie_ros.camera.companions import Depth, in_metres
from movie_ros.camera.decoding import require_size
from movie_ros.core.arrays import read_array
from movie_ros.core.errors import ConfigError, FrameError

DEPTH_SUFFIXES = ".npy", ".png", ".tif", ".tiff"
JOINT_SUFFIXES = (".npy",)
Place = tuple[Path, int | None]  # a folder, and a number in it


def place_of(file: Path) -> Place:
    numbers = re.findall(r"\d+", file.stem)
    return file.parent, int(numbers[-1]) if numbers else None


def companions(pictures: Iterable[Path], word: str, suffixes: tuple[str, ...]) -> dict[Place, Path]:
    """The files in the pictures' folders that have `word` in their names."""
    found: dict[Place, Path] = {}
    for folder in {picture.parent for picture in pictures}:
        for file in sorted(folder.glob("[!.]*")):
            if word not in file.stem.lower() or file.suffix.lower() not in suffixes:
                continue
            if (other := found.setdefault(place_of(file), file)) != file:
                raise ConfigError(f"{other} and {file} could both be one picture's {word}. Move one series away.")
    return found


def read_depth(file: Path) -> Depth:
    if file.suffix.lower() == ".npy":
        return in_metres(read_array(file))
    try:
        with Image.open(file) as header:
            require_size(*header.size)
    except (OSError, Image.DecompressionBombError, FrameError) as error:
        raise ConfigError(f"{file} is not a depth picture that can be read: {error}") from None
    depth = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
    if depth is None or depth.ndim != 2 or depth.dtype == np.uint8:
        raise ConfigError(f"{file} is not a depth picture. Save one channel of 16-bit millimetres.")
    return in_metres(depth)
