"""Public names that are imported on first use, so that launch files and light nodes start without torch."""

import pkgutil
from collections.abc import Callable, Mapping


def lazy_attributes(owner: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for the module `owner`. `modules` says which module each name comes from."""

    def attribute(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {owner!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{modules[name]}:{name}")

    return attribute
