"""The simulated tasks by name, and users' Gymnasium environments by import path."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, cast

from movie_ros.core.environment import Environment, Frame, Teacher, TeachingEnvironment
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.plugins import is_import_path
from sim_bridge.rendering import select_gl
from sim_bridge.shifts import NamedShift, parse_shift
from sim_bridge.teachers.dapg import load_teacher
from sim_bridge.teachers.learned import FOLDER, load_learned

LEARNED, REACHER = "learned", "sim_bridge.teachers.reacher:reacher"
GAIT = {"episode_steps": 150, "teacher_episodes": 300, "cloning_updates": 8000, "encoder_updates": 6000}
TURNS = {"episode_steps": 60, "teacher_episodes": 800, "planner_episodes": 300}
SHORT = {
    "episode_steps": 20,
    "teacher_episodes": 2000,
    "planner_episodes": 400,
    "action_noise": 1.2,
}  # where the task is soon done


class Simulation(Environment, Protocol):
    shift: NamedShift  # takes effect at the next reset or step

    def portrait(self, side_px: int) -> Frame: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class TaskEntry:
    """Names are `module:name`, so that listing tasks imports no simulator."""

    environment: str
    teacher: str | None = None  # or `LEARNED`; without one, the user supplies DAPG's
    recipe: Mapping[str, object] = field(default_factory=dict)  # where the fast recipe differs from its defaults
    package: str = "mujoco"


def _xarm(module: str, name: str, **recipe: object) -> TaskEntry:
    return TaskEntry(f"sim_bridge.tasks.xarm.{module}:{name}", f"sim_bridge.teachers.xarm:{module}", recipe)


def _adroit(name: str, **recipe: object) -> TaskEntry:
    hand = {"action_noise": 0.07, "camera_range": 0.6, "practice_prior": 1, "frames": 16000, "teacher_episodes": 600}
    return TaskEntry(f"sim_bridge.tasks.adroit.{name.lower()}:{name}", None, hand | recipe, "gymnasium_robotics")


def _dmcontrol(name: str, teacher: str = LEARNED, /, **recipe: object) -> TaskEntry:
    suite = {
        "frame_stack": 2,
        "planar": True,
        "action_noise": 0.4,
        "reward_scale": 0.25,
        "min_misreading_std": 0.01,
        "cloning_updates": 4000,
        "teacher_episodes": 400,
        "episode_steps": 100,
        "planner_rounds": 1,
        "planner_episodes": 150,
        "encoder_updates": 4000,
        "encoder_rate": 1e-2,
        "bfloat16": True,
        "showings": 4,
        "camera_range": 0.85,
        "localiser_updates": 3000,
        "world_updates": 1500,
        "world_refit_updates": 2000,
        "practice_prior": 1,
        "frames": 8000,
        "evaluation_episodes": 2,
        "test_episodes": 10,
    }
    return TaskEntry(f"sim_bridge.tasks.dmcontrol.bodies:{name}", teacher, suite | recipe, "dm_control")


def _robosuite(name: str, **recipe: object) -> TaskEntry:
    # The controller costs 14 ms a step, so episodes are few and end soon after the teacher is done.
    panda = {
        "vigmo": "full",
        "action_noise": 0.3,
        "camera_range": 0.4,
        "teacher_episodes": 200,
        "planner_rounds": 1,
        "planner_episodes": 80,
        "practice_prior": 1,
        "frames": 6000,
        "encoder_updates": 6000,
        "encoder_rate": 1e-2,
        "bfloat16": True,
        "showings": 4,
        "localiser_updates": 1000,
        "world_updates": 2000,
        "world_refit_updates": 2000,
        "cloning_updates": 4000,
        "evaluation_episodes": 2,
        "test_episodes": 10,
    }
    teacher = f"sim_bridge.teachers.panda:{name.lower()}"
    return TaskEntry(f"sim_bridge.tasks.robosuite.panda:{name}", teacher, panda | recipe, "robosuite")


TASKS = {
    "xarm-reach": _xarm("reach", "Reach"),
    "xarm-push": _xarm("push", "Push"),
    "xarm-peg-in-box": _xarm("peg_in_box", "PegInBox", action_noise=0.5, camera_range=0.8),
    "xarm-hammer": _xarm("hammer", "Hammer", action_noise=0.5, camera_range=0.8),
    "adroit-door": _adroit("Door"),
    "adroit-hammer": _adroit("Hammer"),
    # Refitting on the planner's episodes cuts the pen's score to a third.
    "adroit-pen": _adroit("Pen", action_noise=0.2, reward_scale=0.1, teacher_episodes=1200, planner_rounds=0),
    "cartpole-swingup": _dmcontrol(
        "CartpoleSwingup",
        action_noise=0.2,
        misreading_scale=0.3,
        cloning_updates=8000,
        episode_steps=250,
        teacher_episodes=160,
        planner_episodes=60,
    ),
    "cheetah-run": _dmcontrol("CheetahRun", **GAIT),
    # Nothing in the cup's plane stands still, so the localiser cannot be precise.
    "cup-catch": _dmcontrol(
        "CupCatch", leftover_warp_std=0.12, episode_steps=50, teacher_episodes=800, planner_episodes=300
    ),
    "finger-spin": _dmcontrol("FingerSpin", action_noise=0.2, cloning_updates=8000),
    "finger-turn-easy": _dmcontrol("FingerTurnEasy", **TURNS),
    "finger-turn-hard": _dmcontrol("FingerTurnHard", **TURNS),
    "pendulum-swingup": _dmcontrol("PendulumSwingup", action_noise=0.15),
    "reacher-easy": _dmcontrol("ReacherEasy", REACHER, **SHORT),
    "reacher-hard": _dmcontrol("ReacherHard", REACHER, **SHORT),
    "walker-run": _dmcontrol("WalkerRun", **GAIT),
    "walker-stand": _dmcontrol("WalkerStand", **GAIT),
    "walker-walk": _dmcontrol("WalkerWalk", **GAIT),
    # The door's camera sees no table, and the door only from its edge.
    "robosuite-door": _robosuite("Door", planar=True, episode_steps=50),
    "robosuite-lift": _robosuite("Lift", episode_steps=30),
}


def require_task(task: str) -> None:
    if not is_import_path(task):
        require_known("task", task, TASKS, also="or a Gymnasium environment as module:name")


def is_installed(task: str) -> bool:
    """Whether its simulator is."""
    return task in TASKS and find_spec(TASKS[task].package) is not None


def make_env(task: str, shift: str = "none") -> Simulation:
    require_task(task)
    parsed_shift, entry = parse_shift(shift), TASKS.get(task)
    package = entry.package if entry else "gymnasium"
    if not find_spec(package):
        extra = "[sim,robosuite] extras, as docs/installing.md shows" if package == "robosuite" else "[sim] extra"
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


def teaching(task: str, env: Simulation) -> TeachingEnvironment:
    if is_import_path(task):
        raise ConfigError(f"{task} has no teacher. Train it with recipe tdmpc or tdmpc2, and collect with --model.")
    return cast(TeachingEnvironment, env)


def teacher_of(task: str, env: TeachingEnvironment, file: Path | None = None) -> Teacher:
    if name := TASKS[task].teacher:
        if file:
            raise ConfigError(f"{task} has its own teacher. Leave out --teacher.")
        teacher: Teacher = load_learned(FOLDER / f"{task}.npz") if name == LEARNED else pkgutil.resolve_name(name)
        return teacher
    if not file:
        raise ConfigError(
            f"{task} needs DAPG's expert policy: give its .npz file with --teacher. See docs/training.md."
        )
    return load_teacher(file, len(env.teacher_state()), env.action_spec.size)
