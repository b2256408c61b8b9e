"""A researcher's own class, named as `module:Class`."""

import pkgutil
import re

from movie_ros.core.errors import ConfigError


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*", name) is not None


def is_import_path(task: str) -> bool:
    """Whether a task is a user's Gymnasium environment: `module:callable` or `module:Id-v0`."""
    return ":" in task


def split_arguments(task: str) -> tuple[str, str]:
    """`module:name:key=value,key=value` as the environment's name and its arguments."""
    module, _, rest = task.partition(":")
    name, _, arguments = rest.partition(":")
    return f"{module}:{name}", arguments


def resolve_plugin(kind: str, name: str) -> object:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"Cannot load {kind} {name!r}: {error}. Its module must be on PYTHONPATH.") from None


def load_plugin(kind: str, name: str) -> type:
    if not isinstance(found := resolve_plugin(kind, name), type):
        raise ConfigError(f"The {kind} {name!r} must be a class.")
    return found
