"""`movie-ros bench demonstrate`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import Seed, Task
from movie_ros.core.files import claimed, write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.ros.runner import require_ros
from sim_bridge.cli.rehearse import ArmMake, LivedIn


def demonstrate(
    out: Annotated[Path, typer.Option(help="A folder of episodes. Those already there are kept.")],
    task: Task = "xarm-reach",
    minutes: Annotated[float, typer.Option(min=0.1, max=600, help="Of the robot's time.")] = 5.0,
    model: Annotated[Path | None, typer.Option(help="A model does the jobs, and the person marks them.")] = None,
    arm: ArmMake = "xarm7",
    lived_in: LivedIn = False,
    seed: Seed = 0,
    figures: Annotated[Path | None, typer.Option(help="A JSON file for the counts.")] = None,
) -> None:
    """Run `collect --cell` on the stand-in, with a scripted person at the gamepad."""
    require_ros()
    from movie_lab.operator import demonstrating

    with claimed([figures]):
        done = demonstrating.demonstrate(demonstrating.Spell(task, minutes, seed, arm, lived_in, model), out)
        if figures:
            write_atomically(figures, json_bytes(done.model_dump()))
    print(f"Added {done.episodes} episodes to {out}, of which {done.solved} are solved. Faults: {len(done.faults)}.")
