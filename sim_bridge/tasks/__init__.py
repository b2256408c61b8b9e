"""The simulated tasks by name."""

import pkgutil
from dataclasses import dataclass
from typing import Protocol

from movie_ros.core.environment import Frame, Teacher, TeachingEnvironment
from movie_ros.core.errors import look_up
from sim_bridge.rendering import select_gl
from sim_bridge.shifts import NamedShift, parse_shift


class Simulation(TeachingEnvironment, Protocol):
    shift: NamedShift  # takes effect at the next reset or step

    def portrait(self, side_px: int) -> Frame: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class TaskEntry:
    """As `module:name`, so that listing tasks imports no simulator."""

    environment: str
    teacher: str


TASKS = {
    "xarm-reach": TaskEntry("sim_bridge.tasks.xarm.reach:Reach", "sim_bridge.teachers.xarm:reach"),
    "xarm-push": TaskEntry("sim_bridge.tasks.xarm.push:Push", "sim_bridge.teachers.xarm:push"),
}


def make_env(task: str, shift: str = "none") -> Simulation:
    entry, parsed_shift = look_up("task", task, TASKS), parse_shift(shift)
    select_gl()
    env: Simulation = pkgutil.resolve_name(entry.environment)()
    env.shift = parsed_shift
    env.reset(0)
    return env


def teacher_of(task: str) -> Teacher:
    entry = look_up("task", task, TASKS)
    select_gl()
    teacher: Teacher = pkgutil.resolve_name(entry.teacher)
    return teacher
