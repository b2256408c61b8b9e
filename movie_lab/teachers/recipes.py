"""For each of our tasks, its teacher and where the fast recipe differs from its defaults."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from movie_lab.teachers.dapg import load_teacher
from movie_lab.teachers.learned import FOLDER, load_learned
from movie_ros.core.environment import Teacher, TeachingEnvironment
from movie_ros.core.errors import ConfigError
from movie_ros.core.plugins import is_import_path
from sim_bridge.tasks import TASKS, Simulation

LEARNED = "learned"  # by us, and shipped
DAPG = "DAPG"  # the user supplies its file
METAWORLD = "Meta-World's"
REACHER = "movie_lab.teachers.reacher:reacher"

HAND = {"action_noise": 0.07, "camera_range": 0.6, "practice_prior": 1, "frames": 16000, "teacher_episodes": 600}
NARROW_TARGET = {"action_noise": 0.5, "camera_range": 0.8}
ANY_LIGHT = {
    "vigmo": "full",
    "tint_std": 0.35,
    "prior_scale": 3.0,
    "frames": 20000,
    "encoder_updates": 30000,
    "encoder_rate": 1e-2,
    "bfloat16": True,
    "showings": 4,
    "localiser_updates": 12000,
    "localiser_showings": 3,
}
GRASP = NARROW_TARGET | {
    "action_noise": 0.35,
    "practice_prior": 1,
    "teacher_episodes": 800,
    "cloning_updates": 8000,
    "encoder_updates": 12000,
    "encoder_rate": 6e-3,
    "bfloat16": True,
    "showings": 3,
    "localiser_updates": 2000,
}
SUITE = {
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
    "localiser_updates": 6000,
    "localiser_showings": 6,
    "world_updates": 1500,
    "world_refit_updates": 2000,
    "practice_prior": 1,
    "frames": 8000,
    "evaluation_episodes": 2,
    "test_episodes": 10,
}
GAIT = SUITE | {"episode_steps": 150, "teacher_episodes": 300, "cloning_updates": 8000, "encoder_updates": 6000}
WALK = GAIT | {"shading_std": 0.3, "leftover_warp_std": 0.04}
RUN = WALK | {
    "teacher_episodes": 500,
    "frames": 16000,
    "encoder_updates": 24000,
    "cloning_updates": 12000,
    "localiser_updates": 9000,
    "camera_range": 0.7,
}
TURNS = SUITE | {"episode_steps": 60, "teacher_episodes": 800, "planner_episodes": 300}
SOON_DONE = SUITE | {"episode_steps": 20, "teacher_episodes": 2000, "planner_episodes": 400, "action_noise": 1.2}
CARTPOLE = SUITE | {
    "action_noise": 0.8,  # so that the encoder sees the rail's ends
    "misreading_scale": 0.3,
    "cloning_updates": 8000,
    "relabelling_std": 0.04,
    "episode_steps": 200,
    "teacher_episodes": 240,
    "planner_episodes": 80,
    "encoder_updates": 6000,
    "localiser_updates": 10000,
    "camera_range": 0.7,
}
# Nothing in the cup's plane stands still, so the localiser cannot be precise.
CUP = SUITE | {
    "leftover_warp_std": 0.12,
    "episode_steps": 50,
    "teacher_episodes": 800,
    "planner_episodes": 300,
    "localiser_updates": 10000,
    "camera_range": 0.7,
}
PEN = HAND | {
    "action_noise": 0.1,
    "reward_scale": 0.1,
    "look_past_delay": False,
    "teacher_episodes": 1500,
    "camera_range": 0.45,
    "frames": 20000,
    "encoder_updates": 20000,
    "encoder_refit_updates": 16000,
    "encoder_rate": 1e-2,
    "bfloat16": True,
    "showings": 4,
    "localiser_updates": 4000,
    "localiser_showings": 4,
    "world_updates": 3000,
    "planner_rounds": 1,
    "planner_episodes": 500,
    "world_refit_updates": 5000,
    "cloning_updates": 12000,
    "evaluation_episodes": 30,
}
# The controller costs 14 ms a step, so episodes are few. They go on past the teacher's success, to teach holding.
PANDA = {
    "vigmo": "full",
    "action_noise": 0.35,
    "camera_range": 0.4,
    "teacher_episodes": 140,
    "planner_rounds": 3,
    "planner_episodes": 60,
    "practice_prior": 1,
    "frames": 5000,
    "encoder_updates": 4000,
    "encoder_refit_updates": 4000,
    "encoder_rate": 1e-2,
    "bfloat16": True,
    "showings": 4,
    "localiser_updates": 1000,
    "world_updates": 2000,
    "world_refit_updates": 1500,
    "cloning_updates": 4000,
    "evaluation_episodes": 1,
    "test_episodes": 10,
}
# The door's camera sees no table, and the door only from its edge.
DOOR = PANDA | {
    "planar": True,
    "replace_fixtures": True,
    "tint_std": 0.45,
    "shading_std": 0.3,
    "episode_steps": 64,
    "action_noise": 0.2,
    "encoder_updates": 8000,
    "encoder_refit_updates": 8000,
    "planner_episodes": 80,
    "world_updates": 3000,
    "world_refit_updates": 2500,
    "cloning_updates": 8000,
}


@dataclass(frozen=True)
class TaskRecipe:
    teacher: str  # `LEARNED`, `DAPG`, `METAWORLD`, or a written controller as `module:function`
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def teacher_kind(self) -> str:
        return self.teacher if self.teacher in (LEARNED, DAPG) else "written"


RECIPES = {
    "xarm-reach": TaskRecipe("movie_lab.teachers.xarm:reach"),
    "xarm-push": TaskRecipe("movie_lab.teachers.xarm:push", ANY_LIGHT),
    "xarm-peg-in-box": TaskRecipe("movie_lab.teachers.xarm:peg_in_box", NARROW_TARGET),
    "xarm-hammer": TaskRecipe("movie_lab.teachers.xarm:hammer", NARROW_TARGET),
    "xarm-pick-place": TaskRecipe("movie_lab.teachers.xarm:pick_place", GRASP),
    "adroit-door": TaskRecipe(DAPG, HAND),
    "adroit-hammer": TaskRecipe(DAPG, HAND),
    "adroit-pen": TaskRecipe(DAPG, PEN),
    "cartpole-swingup": TaskRecipe(LEARNED, CARTPOLE),
    "cheetah-run": TaskRecipe(LEARNED, GAIT),
    "cup-catch": TaskRecipe(LEARNED, CUP),
    "finger-spin": TaskRecipe(LEARNED, SUITE | {"action_noise": 0.2, "cloning_updates": 8000}),
    "finger-turn-easy": TaskRecipe(LEARNED, TURNS),
    "finger-turn-hard": TaskRecipe(LEARNED, TURNS),
    "pendulum-swingup": TaskRecipe(LEARNED, SUITE | {"action_noise": 0.15}),
    "reacher-easy": TaskRecipe(REACHER, SOON_DONE),
    "reacher-hard": TaskRecipe(REACHER, SOON_DONE),
    "walker-run": TaskRecipe(LEARNED, RUN),
    "walker-stand": TaskRecipe(LEARNED, WALK),
    "walker-walk": TaskRecipe(LEARNED, WALK),
    "robosuite-door": TaskRecipe("movie_lab.teachers.panda:door", DOOR),
    "robosuite-lift": TaskRecipe("movie_lab.teachers.panda:lift", PANDA | {"episode_steps": 45}),
    **{task: TaskRecipe(METAWORLD) for task, entry in TASKS.items() if entry.package == "metaworld"},
}


def teaching(task: str, env: Simulation) -> TeachingEnvironment:
    """`env` with its simulator state in view. Only our own tasks offer that."""
    if is_import_path(task):
        raise ConfigError(
            f"{task} has no teacher of ours. Collect with --teacher module:function or --model, or use recipe tdmpc."
        )
    return cast(TeachingEnvironment, env)


def teacher_of(task: str, env: TeachingEnvironment, file: Path | None = None) -> Teacher:
    """`file` holds DAPG's policy, for a task that needs it."""
    name = RECIPES[task].teacher
    if name == DAPG:
        if not file:
            raise ConfigError(
                f"{task} needs DAPG's expert policy: give its .npz file with --teacher. See docs/research.md."
            )
        return load_teacher(file, len(env.teacher_state()), env.action_spec.size)
    if file:
        raise ConfigError(f"{task} has its own teacher. Leave out --teacher.")
    if name == LEARNED:
        return load_learned(FOLDER / f"{task}.npz")
    if name == METAWORLD:
        from movie_lab.teachers.sawyer import expert  # an extra

        return expert(task)
    written: Teacher = pkgutil.resolve_name(name)
    return written
