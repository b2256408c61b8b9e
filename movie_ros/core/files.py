"""Reading versioned descriptions, and writing files so that a kill never leaves half of one."""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from movie_ros.core.errors import ConfigError, MovieRosError, explained
from movie_ros.core.settings import SpecType


def read_description(
    path: Path, spec_type: type[SpecType], version: int, hint: str, error_type: type[MovieRosError]
) -> SpecType:
    """A JSON file with a `format_version`. `hint` says what to do if it is not there."""
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}. {hint}") from None
    except ValueError as error:
        raise error_type(f"{path} is not valid JSON: {error}.") from None
    found = fields.get("format_version") if isinstance(fields, dict) else None
    if found != version:
        raise error_type(f"{path}: format_version is {found!r}, and this release reads {version}.")
    with explained(str(path), error_type):
        return spec_type.model_validate(fields)


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path.with_name(f".{path.name}.{os.getpid()}.partial")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def write_atomically(path: Path, content: bytes) -> None:
    with _staged(path) as partial:
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Those that a killed writer of `path` left behind."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        with suppress(OSError):
            partial.unlink()


def require_writable(path: Path) -> None:
    """Fail now, not after the work that was to be saved at `path`."""
    if path.is_dir():
        raise ConfigError(f"Cannot write {path}: it is a folder. Name a file.")
    with _staged(path) as partial:
        partial.touch()
        partial.unlink()
