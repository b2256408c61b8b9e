"""The simulated tasks by name, and users' Gymnasium environments by import path."""

import pkgutil
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from movie_ros.core.environment import Environment, Frame
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.plugins import is_import_path
from movie_ros.model.catalog import require_fit
from movie_ros.recording.episodes import DESCRIPTION_FILE, Description, describe
from sim_bridge.rendering import select_gl
from sim_bridge.shifts import NamedShift, parse_shift


class Simulation(Environment, Protocol):
    shift: NamedShift  # takes effect at the next reset or step

    def portrait(self, side_px: int) -> Frame: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class TaskEntry:
    environment: str  # as `module:Class`, so that listing tasks imports no simulator
    package: str = "mujoco"  # that it needs
    least_frames: int = 1  # in a stack: a task under torque control must show speeds


def _adroit(name: str) -> TaskEntry:
    return TaskEntry(f"sim_bridge.tasks.adroit.{name.lower()}:{name}", "gymnasium_robotics")


def _dmcontrol(name: str) -> TaskEntry:
    return TaskEntry(f"sim_bridge.tasks.dmcontrol.bodies:{name}", "dm_control", least_frames=2)


def _metaworld(name: str) -> TaskEntry:
    return TaskEntry(f"sim_bridge.tasks.sawyer:{name}", "metaworld")


TASKS = {
    "xarm-reach": TaskEntry("sim_bridge.tasks.xarm.reach:Reach"),
    "xarm-push": TaskEntry("sim_bridge.tasks.xarm.push:Push"),
    "xarm-peg-in-box": TaskEntry("sim_bridge.tasks.xarm.peg_in_box:PegInBox"),
    "xarm-hammer": TaskEntry("sim_bridge.tasks.xarm.hammer:Hammer"),
    "xarm-pick-place": TaskEntry("sim_bridge.tasks.xarm.pick_place:PickPlace"),
    "adroit-door": _adroit("Door"),
    "adroit-hammer": _adroit("Hammer"),
    "adroit-pen": _adroit("Pen"),
    "cartpole-swingup": _dmcontrol("CartpoleSwingup"),
    "cheetah-run": _dmcontrol("CheetahRun"),
    "cup-catch": _dmcontrol("CupCatch"),
    "finger-spin": _dmcontrol("FingerSpin"),
    "finger-turn-easy": _dmcontrol("FingerTurnEasy"),
    "finger-turn-hard": _dmcontrol("FingerTurnHard"),
    "pendulum-swingup": _dmcontrol("PendulumSwingup"),
    "reacher-easy": _dmcontrol("ReacherEasy"),
    "reacher-hard": _dmcontrol("ReacherHard"),
    "walker-run": _dmcontrol("WalkerRun"),
    "walker-stand": _dmcontrol("WalkerStand"),
    "walker-walk": _dmcontrol("WalkerWalk"),
    "robosuite-door": TaskEntry("sim_bridge.tasks.robosuite.panda:Door", "robosuite"),
    "robosuite-lift": TaskEntry("sim_bridge.tasks.robosuite.panda:Lift", "robosuite"),
    "metaworld-button-press": _metaworld("ButtonPress"),
    "metaworld-drawer-open": _metaworld("DrawerOpen"),
    "metaworld-window-open": _metaworld("WindowOpen"),
    "metaworld-pick-place": _metaworld("PickPlace"),
    "metaworld-assembly": _metaworld("Assembly"),
}
OWN_EXTRAS = "robosuite", "metaworld"  # simulators that ask for an older MuJoCo


def require_task(task: str) -> None:
    if not is_import_path(task):
        require_known("task", task, TASKS, also="or a Gymnasium environment as module:name")


def is_installed(task: str) -> bool:
    """Whether its simulator is."""
    return task in TASKS and find_spec(TASKS[task].package) is not None


def make_env(task: str, shift: str = "none") -> Simulation:
    require_task(task)
    parsed_shift = parse_shift(shift)
    entry = TASKS.get(task)
    package = entry.package if entry else "gymnasium"
    if not find_spec(package):
        extra = f"[sim,{package}] extras, as docs/installing.md shows" if package in OWN_EXTRAS else "[sim] extra"
        raise ConfigError(f"The task {task!r} needs {package}: install the {extra}.")
    if find_spec("mujoco"):  # a user's environment may draw in some other way
        select_gl()
    env: Simulation
    if entry:
        env = pkgutil.resolve_name(entry.environment)()
    else:
        from sim_bridge.tasks.gym import GymTask

        env = GymTask(task)
    env.shift = parsed_shift
    env.reset(0)
    return env


def describe_task(task: str) -> tuple[Description, int]:
    """What it senses and commands, and the most steps in an episode."""
    with closing(make_env(task)) as env:
        return Description(task=task, observation=env.observation_spec, action=env.action_spec), env.episode_steps


def require_episodes_fit(task: str, folder: Path) -> None:
    """That a model of these episodes could run on the task."""
    description = describe(folder)
    with closing(make_env(task)) as env:
        require_fit(env, task, description.task, description.observation, description.action, folder / DESCRIPTION_FILE)
