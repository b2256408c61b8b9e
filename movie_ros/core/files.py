"""Writing files so that a kill never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from movie_ros.core.errors import ConfigError


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path.with_name(f".{path.name}.{os.getpid()}.partial")
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def write_atomically(path: Path, content: bytes) -> None:
    with _staged(path) as partial:
        partial.write_bytes(content)
        partial.replace(path)


def require_writable(path: Path) -> None:
    """Fail now, not after the work that was to be saved at `path`."""
    if path.is_dir():
        raise ConfigError(f"Cannot write {path}: it is a folder. Name a file.")
    with _staged(path) as partial:
        partial.touch()
        partial.unlink()
