"""Public names that are imported on first use, so that launch files and light nodes start without torch."""

import pkgutil
from collections.abc import Callable, Mapping


def lazy_attributes(package: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """A module-level `__getattr__`. `modules` says where in `package` each name lives."""

    def attribute(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"{package}.{modules[name]}:{name}")

    return attribute
