"""`movie-ros collect`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli import upper
from movie_ros.cli.console import TASK_HELP, Seed, progress_display
from movie_ros.core.errors import ConfigError


def collect(
    out: Annotated[Path, typer.Option(help="A folder of episodes. Those already there are kept.")],
    task: Annotated[str, typer.Option(help=TASK_HELP)] = "",
    cell: Annotated[Path | None, typer.Option(help="A real cell's YAML file, instead. A gamepad steers.")] = None,
    explore: Annotated[bool, typer.Option("--explore", help="With --cell: move at random, with no gamepad.")] = False,
    axes: Annotated[
        str | None, typer.Option(help="With --cell: an arm's xy, xyz, xyz-yaw or xyz-rpy.", show_default="xyz")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    model: Annotated[
        Path | None, typer.Option(help="A model that acts, instead of the teacher or the gamepad.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(help="Your environment's expert as module:function, or DAPG's file for Adroit.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(min=0, max=10, help="Added to the actions.", show_default="to suit the task")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Record episodes of a simulated task or a real cell from its training view, for `train --data` and `prepare`."""
    if bool(task) == bool(cell):
        raise ConfigError("Give either --task or --cell.")
    if (teacher or noise is not None) if cell else (explore or axes):
        raise ConfigError("--explore and --axes go with --cell; --teacher and --noise go with --task.")
    if model and (teacher or explore or axes):
        raise ConfigError("A model acts by itself, along its own axes. Leave out --teacher, --explore and --axes.")
    if cell:
        from movie_ros.ros.collecting import collect_cell

        raise typer.Exit(collect_cell(cell, out, axes, explore, seed, model))
    with progress_display() as show:
        minutes = upper.collect_simulated(
            task, out, episodes=episodes, model=model, teacher_file=teacher, noise_std=noise, seed=seed, show=show
        )
    print(f"Added {episodes} episodes to {out}: {minutes:.1f} minutes of robot time.")
