"""What the product's commands take from the packages above it. Each name is looked up when an option needs it."""

from typing import TYPE_CHECKING

from movie_ros.core.exports import lazy_attributes

if TYPE_CHECKING:
    from movie_lab.teachers.collecting import collect_simulated
    from movie_lab.teachers.fast_training import train_from_teacher
    from sim_bridge.references import record_reference
    from sim_bridge.rendering import select_gl
    from sim_bridge.shifts import SHIFTS
    from sim_bridge.tasks import TASKS, describe_task, require_episodes_fit
    from sim_bridge.training import train

__all__ = [
    "SHIFTS",
    "TASKS",
    "collect_simulated",
    "describe_task",
    "record_reference",
    "require_episodes_fit",
    "select_gl",
    "train",
    "train_from_teacher",
]
__getattr__ = lazy_attributes(
    __name__,
    {
        "SHIFTS": "sim_bridge.shifts",
        "TASKS": "sim_bridge.tasks",
        "collect_simulated": "movie_lab.teachers.collecting",
        "describe_task": "sim_bridge.tasks",
        "record_reference": "sim_bridge.references",
        "require_episodes_fit": "sim_bridge.tasks",
        "select_gl": "sim_bridge.rendering",
        "train": "sim_bridge.training",
        "train_from_teacher": "movie_lab.teachers.fast_training",
    },
)
