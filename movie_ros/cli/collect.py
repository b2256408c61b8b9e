"""`movie-ros collect`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import TASK_HELP, Seed, TeacherFile, progress_display
from movie_ros.core.environment import Frame, Vector, episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.model.catalog import fit_environment
from sim_bridge.tasks import TASKS, make_env, teacher_of, teaching

USUAL_NOISE_STD = 0.2


def collect(
    out: Annotated[Path, typer.Option(help="A folder of episodes. Those already there are kept.")],
    task: Annotated[str, typer.Option(help=TASK_HELP)] = "",
    cell: Annotated[Path | None, typer.Option(help="A real cell's YAML file, instead. A gamepad steers.")] = None,
    explore: Annotated[bool, typer.Option("--explore", help="With --cell: move at random, with no gamepad.")] = False,
    axes: Annotated[str | None, typer.Option(help="With --cell: an arm's xy or xyz.", show_default="xyz")] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    model: Annotated[Path | None, typer.Option(help="A model that acts, instead of the task's teacher.")] = None,
    teacher: TeacherFile = None,
    noise: Annotated[
        float | None, typer.Option(min=0, max=10, help="Added to the actions.", show_default="to suit the task")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Record episodes of a simulated task or a real cell from its training view, for `train --data` and `prepare`."""
    if bool(task) == bool(cell):
        raise ConfigError("Give either --task or --cell.")
    if (model or teacher or noise is not None) if cell else (explore or axes):
        raise ConfigError("--explore and --axes go with --cell; --model, --teacher and --noise go with --task.")
    if cell:
        from movie_ros.cli.collect_cell import collect_cell

        raise typer.Exit(collect_cell(cell, out, axes, explore, seed))
    import torch

    from movie_ros.core.noise import slow_noise
    from movie_ros.model.folder import load_model
    from movie_ros.recording.episodes import Description, Policy, begin_folder, episode_files, record
    from movie_ros.training.acting import planning_policy
    from movie_ros.training.recipe import FastRecipe

    if model and teacher:
        raise ConfigError("Give --model or --teacher, not both.")
    torch.set_num_threads(1)
    with closing(make_env(task)) as env, progress_display() as show:
        policy: Policy
        if model:
            loaded = load_model(model)
            fit_environment(env, task, loaded.config, model)
            policy = planning_policy(loaded)
        else:
            scene = teaching(task, env)
            advise = teacher_of(task, scene, teacher)

            def policy(step: int, frame: Frame, state: Vector) -> Vector:
                return advise(scene.teacher_state())

        if noise is None:
            noise = (
                USUAL_NOISE_STD * FastRecipe.model_validate(TASKS[task].recipe if task in TASKS else {}).action_noise
            )
        begin_folder(out, Description(task=task, observation=env.observation_spec, action=env.action_spec))
        first = max((int(path.stem) + 1 for path in episode_files(out) if path.stem.isdecimal()), default=0)
        steps = 0
        for number in range(first, first + episodes):
            start_seed = episode_seed(seed, number, training=True)
            noises = slow_noise(start_seed, env.action_spec.size, noise)
            episode = record(env, policy, start_seed, delayed=model is not None, noises=noises)
            write_atomically(out / f"{number:05}.npz", episode.to_bytes())
            steps += len(episode.actions)
            show("episodes", (number + 1 - first) / episodes, "")
    print(f"Added {episodes} episodes to {out}: {steps * env.action_spec.period_s / 60:.1f} minutes of robot time.")
