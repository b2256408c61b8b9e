"""What holds for the arguments of every command."""

import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path

from movie_ros.core.errors import ConfigError
from movie_ros.core.paths import user_path


def with_checked_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """It then gets paths with `~` expanded, and no NaN, which passes every range check."""

    @wraps(command)
    def run(**arguments: object) -> None:
        command(**{name: _checked(name, value) for name, value in arguments.items()})

    return run


def _checked(name: str, value: object) -> object:
    if isinstance(value, list):
        return [_checked(name, item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        raise ConfigError(f"--{name.replace('_', '-')} must be a number, not nan.")
    return user_path(value) if isinstance(value, Path) else value
