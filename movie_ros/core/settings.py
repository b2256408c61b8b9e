"""`key=value` text, as typed on a command line, to checked settings."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import ConfigDict, model_validator

from movie_ros.core.errors import ConfigError, explained, require_known
from movie_ros.core.specs import Spec

SpecType = TypeVar("SpecType", bound=Spec)


class Section(Spec):
    """A part of a file that people type: a misspelt key is answered with the nearest right one."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_known(cls, fields: object) -> object:
        for key in fields if isinstance(fields, dict) else ():
            require_known("key", str(key), cls.model_fields)
        return {} if fields is None else fields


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
