"""`key=value` text, as typed on a command line, to checked settings."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from movie_ros.core.errors import ConfigError, explained, require_known
from movie_ros.core.specs import Spec

SpecType = TypeVar("SpecType", bound=Spec)


def split_pairs(pairs: Iterable[str], separator: str = "=") -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        key, found, value = (part.strip() for part in pair.partition(separator))
        if not found or not key:
            raise ConfigError(f"Expected name{separator}value, got {pair!r}.")
        if key in values:
            raise ConfigError(f"{key!r} is given twice; keep one.")
        values[key] = value
    return values


def split_list(text: str) -> dict[str, str]:
    """`a=1,b=2` as a mapping."""
    return split_pairs(filter(str.strip, text.split(",")))


def overridden(spec: SpecType, values: Mapping[str, object], kind: str) -> SpecType:
    """A copy of `spec` with `values` put in. `kind` names them in errors."""
    for key in values:
        require_known(kind, key, type(spec).model_fields)
    with explained(f"Bad {kind}"):
        return spec.model_validate({**spec.model_dump(), **values})
