"""A reference, which is what the camera saw at home, and its folder."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from movie_ros.core import formats
from movie_ros.core.arrays import array_names, read_arrays
from movie_ros.core.errors import ConfigError
from movie_ros.core.json_files import read_json
from movie_ros.core.paths import user_path
from movie_ros.view.geometry import Floats, Lens, Matrix, Picture, Size, resizing, size_of, view_to_pixels
from movie_ros.view.spatial.storing import description_of, packed, workcell_of
from movie_ros.view.spatial.workcell import Workcell

DESCRIPTION_FILE = "reference.json"
PICTURE_FILE = "picture.png"
STEADINESS_FILE = "steadiness.png"
BACKDROP_FILE = "backdrop.png"
WORKCELL_FILE = "workcell.npz"
STILLS_FILE = "stills.png"
FILES = DESCRIPTION_FILE, PICTURE_FILE, STEADINESS_FILE, STILLS_FILE, BACKDROP_FILE, WORKCELL_FILE
MAX_FILE_BYTES = 16 << 20
MAX_SIDE_PX = 8192
HINT = "Name a folder made by `movie-ros reference`."


@dataclass(frozen=True)
class Reference:
    size: Size  # of the footage. Homographies and shifts are in these pixels.
    picture: Picture  # the footage's median, perhaps smaller than `size`
    steadiness: Floats  # for each place, the share of the footage that looks like `picture` there
    lens: Lens | None = None
    wander_px: float = 0.0  # how far the camera strayed while it was filming
    frames: int = 1  # that the median is of
    workcell: Workcell | None = None  # with depth or the arm's URDF
    stills: Picture | None = None  # (count, height, width, 3): small frames of the robot at work

    @property
    def focal(self) -> float | None:
        """In view coordinates."""
        return self.lens.focal_x_px / (max(self.size) / 2) if self.lens else None

    def fingerprint(self) -> str:
        """Names it in a result file."""
        content = self.picture.tobytes() + self.steadiness.tobytes() + repr(self.lens).encode()
        if self.workcell:
            content += repr(description_of(self.workcell)).encode() + self.workcell.nearness.tobytes()
        if self.stills is not None:
            content += self.stills.tobytes()
        return hashlib.sha256(content).hexdigest()

    def summary(self) -> str:
        """For whoever has just made it."""
        width, height = self.size
        text = f"{width}x{height}, from {self.frames} frames, {'with' if self.lens else 'without'} a lens."
        if cell := self.workcell:
            text += f" In 3D, by {' and '.join(['depth'] * cell.has_depth + ['the arm'] * bool(cell.arm))}."
        if cell and cell.arm:
            x, y, z = cell.home.position_m
            text += f" The camera is at x {x:.3f}, y {y:.3f}, z {z:.3f} m from the arm's base."
        return text

    def view_to(self, size: Size) -> Matrix:
        """From view coordinates to the pixels of the training view at `size`."""
        return resizing(self.size, size) @ view_to_pixels(self.size, self.lens)


def reference_files(folder: Path) -> list[Path]:
    return [user_path(folder) / name for name in FILES]


def require_room(folder: Path, *, overwrite: bool) -> None:
    """Only an empty folder, or with `overwrite` one that holds a reference and nothing else, is ever replaced."""
    try:
        names = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    except OSError as error:
        raise ConfigError(f"Cannot write a reference to {folder}: {error.strerror}. Name a new folder.") from None
    if foreign := [name for name in names if name not in FILES]:
        raise ConfigError(f"{folder} holds other files, such as {foreign[0]}. Name a new folder for the reference.")
    if names and not overwrite:
        raise ConfigError(f"{folder} already holds a reference. Choose another --out, or add --overwrite.")


def save_reference(reference: Reference, folder: Path, *, overwrite: bool = False) -> None:
    """The folder appears whole, or not at all."""
    require_room(folder, overwrite=overwrite)
    pictures = {
        PICTURE_FILE: cv2.cvtColor(reference.picture, cv2.COLOR_RGB2BGR),
        STEADINESS_FILE: (255 * reference.steadiness).round().astype(np.uint8),
    }
    if cell := reference.workcell:
        pictures[BACKDROP_FILE] = cv2.cvtColor(cell.backdrop, cv2.COLOR_RGB2BGR)
    if reference.stills is not None:
        pictures[STILLS_FILE] = cv2.cvtColor(np.concatenate(reference.stills), cv2.COLOR_RGB2BGR)
    contents = {name: cv2.imencode(".png", picture)[1].tobytes() for name, picture in pictures.items()}
    if cell:
        contents[WORKCELL_FILE] = packed(cell)
    description = {
        "format_version": formats.REFERENCE.version,
        "width_px": reference.size[0],
        "height_px": reference.size[1],
        "lens": asdict(reference.lens) if reference.lens else None,
        "wander_px": round(reference.wander_px, 3),
        "frames": reference.frames,
        "stills": 0 if reference.stills is None else len(reference.stills),
        "workcell": cell and description_of(cell),
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
    }
    contents[DESCRIPTION_FILE] = (json.dumps(description, indent=2) + "\n").encode()
    folder = folder.resolve()
    new, old = (folder.with_name(f".{folder.name}.{os.getpid()}.{suffix}") for suffix in ("partial", "replaced"))
    try:
        new.mkdir(parents=True)
        for name, content in contents.items():
            (new / name).write_bytes(content)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except OSError as error:
        raise ConfigError(f"Cannot write {folder}: {error.strerror}. Choose another path.") from None
    finally:
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def load_references(folders: Mapping[str, str | os.PathLike[str]]) -> dict[str, Reference]:
    return {camera: load_reference(folder) for camera, folder in folders.items()}


def load_reference(folder: str | os.PathLike[str]) -> Reference:
    folder = user_path(folder)
    path = folder / DESCRIPTION_FILE
    fields = formats.REFERENCE.migrated(read_json(path, HINT), str(path))
    try:
        size = round(_number(fields, "width_px", 1, MAX_SIDE_PX)), round(_number(fields, "height_px", 1, MAX_SIDE_PX))
        lens = checked_lens(fields["lens"], size) if fields["lens"] else None
        wander_px = _number(fields, "wander_px", 0, max(size))
        frames = round(_number(fields, "frames", 1, math.inf))
        picture = _picture(folder / PICTURE_FILE, fields["sha256"][PICTURE_FILE], cv2.IMREAD_COLOR)
        steadiness = _picture(folder / STEADINESS_FILE, fields["sha256"][STEADINESS_FILE], cv2.IMREAD_GRAYSCALE)
        if abs(size[1] * picture.shape[1] / size[0] - picture.shape[0]) > 1:
            raise ValueError(f"{size[0]}x{size[1]} is not the shape of {PICTURE_FILE}, {size_of(picture)}")
        cell = _workcell(folder, fields, lens, size) if fields.get("workcell") else None
        stills = _stills(folder, fields) if fields.get("stills") else None
    except (KeyError, TypeError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ConfigError(f"{path}: {fault}. Make the reference again.") from None
    picture = np.ascontiguousarray(picture[..., ::-1])
    return Reference(size, picture, steadiness.astype(np.float32) / 255, lens, wander_px, frames, cell, stills)


def _stills(folder: Path, fields: dict[str, Any]) -> Picture:
    """They are stored one below the other."""
    strip = _picture(folder / STILLS_FILE, fields["sha256"][STILLS_FILE], cv2.IMREAD_COLOR)
    count = round(_number(fields, "stills", 1, len(strip)))
    return np.ascontiguousarray(strip[..., ::-1]).reshape(count, -1, strip.shape[1], 3)


def _workcell(folder: Path, fields: dict[str, Any], lens: Lens | None, size: Size) -> Workcell:
    if lens is None:
        raise KeyError("lens")
    backdrop = _picture(folder / BACKDROP_FILE, fields["sha256"][BACKDROP_FILE], cv2.IMREAD_COLOR)
    path = folder / WORKCELL_FILE
    _intact(path, fields["sha256"][WORKCELL_FILE])
    arrays = read_arrays(path, array_names(path))
    return workcell_of(fields["workcell"], arrays, np.ascontiguousarray(backdrop[..., ::-1]), lens, size)


def checked_lens(fields: dict[str, Any], size: Size) -> Lens:
    """Raises `ValueError` for one that no camera of this size has."""
    shortest_px = 0.1 * max(size)
    longest_px = 100 * max(size)
    return Lens(
        _number(fields, "focal_x_px", shortest_px, longest_px),
        _number(fields, "focal_y_px", shortest_px, longest_px),
        _number(fields, "centre_x_px", -size[0], 2 * size[0]),
        _number(fields, "centre_y_px", -size[1], 2 * size[1]),
    )


def _number(fields: dict[str, Any], name: str, least: float, most: float) -> float:
    value = fields[name]
    if type(value) not in (int, float) or not (math.isfinite(value) and least <= value <= most):
        raise ValueError(f"{name} is {value!r}, and must be a number from {least:g} to {most:g}")
    return float(value)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB. {HINT}")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. {HINT}") from None


def _intact(path: Path, checksum: str) -> bytes:
    content = _content(path)
    if not content or hashlib.sha256(content).hexdigest() != checksum:
        raise ConfigError(f"{path} does not match sha256 in {DESCRIPTION_FILE}. Copy the whole folder again.")
    return content


def _picture(path: Path, checksum: str, flags: int) -> Picture:
    picture = cv2.imdecode(np.frombuffer(_intact(path, checksum), np.uint8), flags)
    if picture is None:
        raise ValueError(f"{path.name} is not a picture")
    return np.asarray(picture, np.uint8)
