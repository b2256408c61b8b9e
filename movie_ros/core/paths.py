"""The one place where a path that a user typed becomes a `Path`."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. A shell leaves it as it is in `--out=~/a`, `out:=~/a` and quotes."""
    return Path(os.path.expanduser(path))


def absolute_path(path: str | os.PathLike[str]) -> Path:
    """With links followed too: for a process that starts in another folder, and for comparing."""
    return Path(os.path.realpath(user_path(path)))
