"""Simulated tasks and camera shifts for movie_ros. Only `__all__` is public."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim_bridge.evaluation import evaluate

__all__ = ["evaluate"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the simulator's node starts without torch.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.evaluation:{name}")
