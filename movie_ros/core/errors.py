"""Errors that a user can act on. Commands and nodes print them without a traceback."""

import difflib
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

Entry = TypeVar("Entry")
USER_ERROR_EXIT_CODE = 2
INTERRUPTED_EXIT_CODE = 130  # as a shell reports SIGINT
MOST_NAMED = 5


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


def tell_user(text: str) -> None:
    """Of something that does not stop the work, such as input that was left out."""
    print(text, file=sys.stderr)


def headline(error: BaseException) -> str:
    """A library's error in one line, without a full stop."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}".rstrip(".: ")


def listed(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more


def suggestion(name: str, valid: Collection[str]) -> str:
    """A sentence to append, or nothing."""
    nearest = difflib.get_close_matches(name, list(valid), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def require_known(kind: str, name: str, valid: Collection[str], also: str = "") -> None:
    if name in valid:
        return
    hint = suggestion(name, valid)
    choices = ", ".join(filter(None, [*valid, also])) or "(none)"
    raise ConfigError(f"Unknown {kind} {name!r}.{hint} Choose from: {choices}" + ("" if also else "."))


def look_up(kind: str, name: str, registry: Mapping[str, Entry], also: str = "") -> Entry:
    require_known(kind, name, registry, also)
    return registry[name]


@contextmanager
def explained(source: str, error_type: type[MovieRosError] = ConfigError) -> Iterator[None]:
    """Turn a pydantic failure into one line that names `source` and each bad field."""
    from pydantic import ValidationError  # here, since the corrector runs without pydantic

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
