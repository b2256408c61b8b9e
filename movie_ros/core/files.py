"""Reading versioned descriptions, and the rules of an output: it is no input, has one writer, and is written whole."""

import errno
import fcntl
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from movie_ros.core.errors import ConfigError, MovieRosError
from movie_ros.core.formats import Format
from movie_ros.core.json_files import read_json
from movie_ros.core.paths import absolute_path
from movie_ros.core.settings import SpecType, validated

Paths = Iterable[Path | None]  # None is an option that was left out.


def read_description(
    path: Path, spec_type: type[SpecType], file_format: Format, hint: str, error_type: type[MovieRosError]
) -> SpecType:
    """A JSON file with a `format_version`. `hint` says what to do if it is not there."""
    fields = file_format.migrated(read_json(path, hint, error_type), str(path), error_type)
    return validated(spec_type, fields, str(path), error_type)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space, or choose another path." if full else "Choose another path."
        raise ConfigError(f"Cannot write {path}: {error.strerror}. {advice}") from None


def partial_path(path: Path, suffix: str = "") -> Path:
    """Where this process writes `path` until it is whole. `suffix` is for a library that goes by it."""
    return path.with_name(f".{path.name}.{os.getpid()}.partial{suffix}")


def _write_partial(path: Path, content: bytes | Path) -> None:
    with _writing(path):
        if isinstance(content, Path):
            content.replace(partial_path(path))
        else:
            partial_path(path).write_bytes(content)
        with partial_path(path).open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes | Path | None]) -> None:
    """Replace files that belong together. A path as content is a finished `partial_path`; None removes the file.

    Nothing changes until all are on the disk. The last file must be the one that readers open first: it is absent
    while the others are renamed, so that after a kill nobody takes a mixture of old and new for a whole.
    """
    *others, description = contents
    try:
        for path, content in contents.items():
            if content is not None:
                _write_partial(path, content)
        with _writing(description):
            if others:
                description.unlink(missing_ok=True)
            for path, content in contents.items():
                if content is None:
                    path.unlink(missing_ok=True)
                else:
                    partial_path(path).replace(path)
    finally:
        for path in contents:
            _discard(partial_path(path))


def remove_partials(path: Path) -> None:
    """Those that a killed writer of `path` left behind."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial*"):
        if re.fullmatch(r"\d+\.partial(\.\w+)?", partial.name.removeprefix(f".{path.name}.")):
            _discard(partial)


def require_writable(path: Path) -> None:
    """Fail now, not after the work that was to be saved at `path`."""
    with _writing(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise ConfigError(f"Cannot write {path}: it is {kind}. Name a file.")
        partial_path(path).touch()
        partial_path(path).unlink()


def require_distinct(outputs: Paths, inputs: Paths) -> None:
    """No output is an input or another output, under any name. An input folder stands for the files now in it."""
    written = list(filter(None, outputs))
    read = {absolute_path(path): path for path in filter(None, inputs)}
    places = [absolute_path(path) for path in written]
    for output, place in zip(written, places, strict=True):
        if place in read:
            raise ConfigError(f"Writing {output} would destroy {read[place]}, which is an input. Choose another path.")
        for folder in filter(read.__contains__, place.parents if os.path.exists(place) else ()):
            raise ConfigError(
                f"Writing {output} would destroy a part of the input {read[folder]}. Choose another path."
            )
        if sum(other.is_relative_to(place) for other in places) > 1:
            raise ConfigError(f"{output} is named for two outputs, and one would destroy the other. Rename one.")


def require_apart(outputs: Paths, inputs: Paths = ()) -> None:
    """Each output can be written, and is neither an input nor another output."""
    written = list(filter(None, outputs))
    require_distinct(written, inputs)
    for output in written:
        require_writable(output)


@contextmanager
def claimed(outputs: Paths, inputs: Paths = ()) -> Iterator[None]:
    """As `require_apart`, and until the block or the process ends, every other claim on these outputs is refused."""
    written = list(filter(None, outputs))
    require_apart(written, inputs)
    with ExitStack() as locks:
        for path in written:
            locks.enter_context(locked(path))
            remove_partials(path)
        yield


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A file or a folder. The lock is a file beside it, since `path` itself is replaced at each write."""
    lock_path = path.with_name(f".{path.name}.lock").absolute()
    while True:
        with _writing(path):
            lock = lock_path.open("ab")
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(f"Another run is writing {path}. Wait for it, or choose another path.") from None
            except OSError:
                pass  # some cluster file systems have no locks
            if not os.fstat(lock.fileno()).st_nlink:
                continue  # its last holder removed it after we had opened it
            try:
                yield
            finally:
                _discard(lock_path)
            return
