"""Errors that a user can act on. Commands and nodes print them without a traceback."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from pydantic import ValidationError

Entry = TypeVar("Entry")
USER_ERROR_EXIT_CODE = 2


class MovieRosError(Exception):
    """The base of every error that names its cause and what would work."""


class ConfigError(MovieRosError):
    """A name, argument or setting is wrong."""


class ModelError(MovieRosError):
    """A model folder is missing, damaged or does not fit."""


class WeightsError(MovieRosError):
    """A weights packet was refused."""


class FrameError(MovieRosError):
    """A camera's picture cannot be used."""


class ControlError(MovieRosError):
    """Adaptation cannot do what the operator asked."""


class RobotError(MovieRosError):
    """The robot cannot do what was asked, or must not."""


def require_known(kind: str, name: str, valid: Collection[str], also: str = "") -> None:
    if name in valid:
        return
    nearest = difflib.get_close_matches(name, list(valid), n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = ", ".join(filter(None, [*valid, also])) or "(none)"
    raise ConfigError(f"Unknown {kind} {name!r}.{hint} Choose from: {choices}" + ("" if also else "."))


def look_up(kind: str, name: str, registry: Mapping[str, Entry], also: str = "") -> Entry:
    require_known(kind, name, registry, also)
    return registry[name]


@contextmanager
def explained(source: str, error_type: type[MovieRosError] = ConfigError) -> Iterator[None]:
    """Turn a pydantic failure into one line that names `source` and each bad field."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            field = ".".join(map(str, fault["loc"]))
            message = fault["msg"].removeprefix("Value error, ")
            if field and isinstance(fault["input"], str | int | float):
                message += f" (got {fault['input']!r})"
            faults.append(f"{field}: {message}" if field else message)
        raise error_type(f"{source}: {'; '.join(faults)}") from None
