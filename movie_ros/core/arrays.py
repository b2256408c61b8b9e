"""Reads users' `.npz` files, which may hold only finite numbers."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from movie_ros.core.errors import ConfigError

MAX_UNPACKED_BYTES = 4 << 30


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror or error}.") from None
    # `zipfile` raises RuntimeError for a password or an unknown compression.
    except (BadZipFile, ValueError, EOFError, MemoryError, RuntimeError, zlib.error) as error:
        raise ConfigError(f"{path}: cannot read {what} ({error}). Save plain arrays with numpy.savez.") from None


def array_names(path: Path) -> list[str]:
    with _reading(path, "the file"), ZipFile(path) as archive:
        members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ConfigError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Split it.")
    return [member.filename.removesuffix(".npy") for member in members]


def array_shape(path: Path, name: str) -> tuple[int, ...]:
    """From its header, without unpacking it."""
    _require_once(path, name, array_names(path))
    with _reading(path, name), ZipFile(path) as archive, archive.open(_member(archive, name)) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        return tuple(read_header(file)[0])


def read_array(path: Path) -> NDArray[Any]:
    """Of a `.npy` file. It may hold NaN."""
    with _reading(path, "the file"):
        array: NDArray[Any] = npy.open_memmap(path, "r")  # which reads no more than the file has, and no objects
    if array.dtype.kind not in "uif":
        raise ConfigError(f"{path} holds {array.dtype}, not numbers.")
    return np.array(array)


def read_arrays(
    path: Path, required: Iterable[str], optional: Iterable[str] = (), *, finite: bool = True
) -> dict[str, NDArray[Any]]:
    """The named arrays. Others in the file are ignored."""
    stored = array_names(path)
    arrays = {}
    for name in (*required, *filter(stored.__contains__, optional)):
        _require_once(path, name, stored)
        with _reading(path, name), ZipFile(path) as archive, archive.open(_member(archive, name)) as file:
            arrays[name] = array = npy.read_array(file, allow_pickle=False)
        if array.dtype.kind not in "buif":
            raise ConfigError(f"{path}: {name} holds {array.dtype}, not numbers.")
        if finite and array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ConfigError(f"{path}: {name} is not finite at {np.argwhere(~np.isfinite(array))[0].tolist()}.")
    return arrays


def _member(archive: ZipFile, name: str) -> str:
    return name if name in archive.namelist() else f"{name}.npy"


def _require_once(path: Path, name: str, stored: list[str]) -> None:
    if name not in stored:
        raise ConfigError(f"{path}: {name} is missing. The file has: {', '.join(stored) or 'nothing'}.")
    if stored.count(name) > 1:
        raise ConfigError(f"{path} holds {name} twice. Save it again with numpy.savez.")
