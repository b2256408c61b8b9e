"""Keeps a pixel-based robot policy working after its camera moves. Only `__all__` is public."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from movie_ros.control.controller import Controller
    from movie_ros.core.errors import ConfigError, ModelError, MovieRosError, WeightsError
    from movie_ros.model.folder import load_model

__version__ = "0.1.0"
__all__ = ["ConfigError", "Controller", "ModelError", "MovieRosError", "WeightsError", "load_model"]

# Imported on first use, so that launch files and the status node start without torch.
_HOMES = dict.fromkeys(__all__, "core.errors") | {"Controller": "control.controller", "load_model": "model.folder"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
