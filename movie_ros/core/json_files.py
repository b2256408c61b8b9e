"""Reads JSON that people may have edited, and writes JSON for them to read."""

import json
from pathlib import Path
from typing import Any

from movie_ros.core.errors import ConfigError, MovieRosError

MAX_BYTES = 4 << 20
MAX_DEPTH = 32


def read_json(path: Path, hint: str, error_type: type[MovieRosError] = ConfigError) -> Any:
    """`hint` says what to do if the file is not there."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}. {hint}") from None
    if len(content) > MAX_BYTES:
        raise error_type(f"{path} is over the limit of {MAX_BYTES >> 20} MiB. {hint}")
    try:
        value = json.loads(content, object_pairs_hook=_with_distinct_keys)
        too_deep = _depth(value) > MAX_DEPTH
    except ValueError as error:
        raise error_type(f"{path} is not valid JSON: {error}.") from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise error_type(f"{path} is nested deeper than the limit of {MAX_DEPTH} levels. {hint}")
    return value


def _with_distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the later of two values without a word."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice; keep one")
        fields[key] = value
    return fields


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def json_bytes(fields: object) -> bytes:
    """As our files of figures are written."""
    return (json.dumps(fields, indent=1) + "\n").encode()
