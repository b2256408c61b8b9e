"""Records episodes of a simulated task, as its teacher or a model does it."""

from contextlib import closing
from pathlib import Path

from movie_lab.teachers.recipes import RECIPES, teacher_of, teaching
from movie_ros.core.environment import episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.noise import slow_noise
from movie_ros.core.plugins import is_import_path, is_plugin, resolve_plugin
from movie_ros.core.progress import Show
from movie_ros.model.catalog import fit_environment
from movie_ros.model.folder import load_model
from movie_ros.recording.episodes import DESCRIPTION_FILE, Description, Policy, begin_folder, episode_files, record
from movie_ros.runtimes.threads import one_thread
from movie_ros.training.acting import planning_policy
from movie_ros.training.recipe import FastRecipe
from sim_bridge.tasks import Simulation, make_env

USUAL_NOISE_STD = 0.2  # of an action in [-1, 1], before the task's own scale


def collect_simulated(
    task: str,
    out: Path,
    *,
    episodes: int,
    model: Path | None,
    teacher_file: Path | None,
    noise_std: float | None,
    seed: int,
    show: Show,
) -> float:
    """Adds to the episodes in `out`. Returns the minutes of robot time that it added."""
    if noise_std is None:
        settings = RECIPES[task].settings if task in RECIPES else {}
        noise_std = USUAL_NOISE_STD * FastRecipe.model_validate(settings).action_noise
    with claimed([out / DESCRIPTION_FILE]), closing(make_env(task)) as env, one_thread():
        policy = _model_policy(task, env, model) if model else teacher_policy(task, env, teacher_file)
        begin_folder(out, Description(task=task, observation=env.observation_spec, action=env.action_spec))
        first = max((int(path.stem) + 1 for path in episode_files(out) if path.stem.isdecimal()), default=0)
        steps = 0
        for number in range(first, first + episodes):
            start_seed = episode_seed(seed, number, training=True)
            noises = slow_noise(start_seed, env.action_spec.size, noise_std)
            episode = record(env, policy, start_seed, delayed=model is not None, noises=noises)
            write_atomically(out / f"{number:05}.npz", episode.to_bytes())
            steps += len(episode.actions)
            show("episodes", (number + 1 - first) / episodes, "")
    return steps * env.action_spec.period_s / 60


def teacher_policy(task: str, env: Simulation, teacher_file: Path | None = None) -> Policy:
    """It reads the simulator's state, and ignores the frame. `teacher_file` may name a function instead."""
    if teacher_file and is_plugin(str(teacher_file)) and not teacher_file.exists():
        return _expert_policy(task, env, str(teacher_file))
    scene = teaching(task, env)
    teacher = teacher_of(task, scene, teacher_file)
    return lambda *_: teacher(scene.teacher_state())


def _expert_policy(task: str, env: Simulation, name: str) -> Policy:
    if not is_import_path(task):
        raise ConfigError(f"{task} has its own teacher. --teacher module:function is for an environment of yours.")
    from sim_bridge.tasks.gym import GymTask  # an extra

    assert isinstance(env, GymTask)
    if not callable(expert := resolve_plugin("teacher", name)):
        raise ConfigError(f"The teacher {name!r} must be a function, from an observation to an action.")
    return lambda *_: env.taught(expert)


def _model_policy(task: str, env: Simulation, folder: Path) -> Policy:
    model = load_model(folder)
    fit_environment(env, task, model.config, folder)
    return planning_policy(model)
