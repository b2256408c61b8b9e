"""`key=value` text, as typed on a command line, to checked settings."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from movie_ros.core.errors import ConfigError, MovieRosError, explained, require_known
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
    return validated(type(spec), {**spec.model_dump(), **values}, f"Bad {kind}")


def validated(
    spec_type: type[SpecType], fields: object, source: str, error_type: type[MovieRosError] = ConfigError
) -> SpecType:
    """Text may spell a number, but true and false are not numbers. `source` begins an error."""
    with explained(source, error_type):
        spec = spec_type.model_validate(fields)
    for field in _flags_read_as_numbers(fields, spec):
        raise error_type(f"{source}: {'.'.join(field)}: Input should be a number, not true or false")
    return spec


def _flags_read_as_numbers(given: object, read: object, field: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(given, bool) and type(read) in (int, float):
        yield field
    elif isinstance(given, dict) and isinstance(read, BaseModel):
        for key, value in given.items():
            yield from _flags_read_as_numbers(value, getattr(read, key, None), (*field, key))
    elif isinstance(given, list) and isinstance(read, tuple):
        for index, (value, read_value) in enumerate(zip(given, read, strict=False)):
            yield from _flags_read_as_numbers(value, read_value, (*field, str(index)))
