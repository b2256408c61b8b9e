"""Reads users' `.npz` files, which may hold only finite numbers."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.errors import ConfigError

MAX_UNPACKED_BYTES = 4 << 30


def read_arrays(path: Path, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, NDArray[Any]]:
    """The named arrays. Others in the file are ignored."""
    name = "the file"
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ConfigError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Split it.")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {}
            for name in (*required, *filter(stored.__contains__, optional)):
                if name not in stored:
                    raise ConfigError(f"{path}: {name} is missing. The file has: {', '.join(stored) or 'nothing'}.")
                arrays[name] = stored[name]
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except (BadZipFile, ValueError, EOFError, MemoryError, zlib.error) as error:
        raise ConfigError(f"{path}: cannot read {name} ({error}). Save plain arrays with numpy.savez.") from None
    for name, array in arrays.items():
        if array.dtype.kind not in "buif":
            raise ConfigError(f"{path}: {name} holds {array.dtype}, not numbers.")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ConfigError(f"{path}: {name} is not finite at {np.argwhere(~np.isfinite(array))[0].tolist()}.")
    return arrays
