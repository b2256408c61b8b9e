"""Simulated tasks and camera shifts for movie_ros. Only `__all__` is public."""

from typing import TYPE_CHECKING

from movie_ros.core.exports import lazy_attributes

if TYPE_CHECKING:
    from sim_bridge.evaluation import evaluate
    from sim_bridge.shifts.base import Shift

__all__ = ["Shift", "evaluate"]
__getattr__ = lazy_attributes(__name__, {"Shift": "shifts.base", "evaluate": "evaluation"})
