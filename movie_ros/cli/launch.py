"""`movie-ros launch`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from movie_ros import graph
from movie_ros.core.errors import look_up
from movie_ros.core.settings import split_pairs
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import Runner


def launch(
    file: Annotated[str, typer.Argument(help=f"One of {', '.join(graph.LAUNCH_FILES)}.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...")] = None,
    show_args: Annotated[bool, typer.Option("--show-args", help="List the file's arguments.")] = False,
) -> None:
    """Start the same nodes as `ros2 launch movie_ros FILE`."""
    name = Path(file).name.removesuffix(".launch.py") + ".launch.py"
    if show_args:
        defaults = look_up("launch file", name, graph.LAUNCH_FILES)
        for argument, value in defaults:
            print(f"{argument}:={value}\n    {type(defaults).model_fields[argument].description}")
        return
    built = graph.build(name, split_pairs(arguments or [], ":="))
    stopping = catch_stop_signals()
    print(built.summary(), flush=True)
    with Runner(built) as runner:
        while not (stopping() or runner.ended()):
            time.sleep(0.1)
    raise typer.Exit(runner.exit_code)
