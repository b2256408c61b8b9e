"""Simulated tasks and camera shifts for movie_ros. Only `__all__` is public."""

from typing import TYPE_CHECKING

from movie_ros.core.exports import lazy_attributes

if TYPE_CHECKING:
    from movie_ros.recording.results import RunResult
    from sim_bridge.evaluation import evaluate
    from sim_bridge.shifts.base import Moment, Prop, Shift
    from sim_bridge.shifts.look import Look
    from sim_bridge.shifts.view import View
    from sim_bridge.training import train

__all__ = ["Look", "Moment", "Prop", "RunResult", "Shift", "View", "evaluate", "train"]
__getattr__ = lazy_attributes(
    __name__,
    {
        "Look": "sim_bridge.shifts.look",
        "Moment": "sim_bridge.shifts.base",
        "Prop": "sim_bridge.shifts.base",
        "RunResult": "movie_ros.recording.results",
        "Shift": "sim_bridge.shifts.base",
        "View": "sim_bridge.shifts.view",
        "evaluate": "sim_bridge.evaluation",
        "train": "sim_bridge.training",
    },
)
