"""What the commands share: the terminal, progress display and common options."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from movie_ros.core.names import MAX_SEED
from movie_ros.core.progress import Show

TASK_HELP = "See `movie-ros list`, or a Gymnasium environment as module:name."
Task = Annotated[str, typer.Option(help=TASK_HELP)]
Device = Annotated[str, typer.Option(help="auto, cpu or cuda.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model that is already there.")]
TeacherFile = Annotated[Path | None, typer.Option(help="DAPG's expert policy, for an Adroit task.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED)]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Repeatable.")]
FOOTAGE_HELP = "Videos, pictures or a folder of them, bags, folders of episodes, or LeRobot datasets."
BagTopic = Annotated[str | None, typer.Option("--topic", "--camera", help="Which camera of a bag or a dataset.")]
BagDepthTopic = Annotated[str | None, typer.Option(help="Its aligned depth, if a bag has several.")]
ReferenceFolder = Annotated[Path, typer.Option(help="A folder made by `movie-ros reference`.")]


def time_left(elapsed_s: float, done_since: float, to_do: float) -> str:
    """At the pace of this run, which may have resumed another."""
    if done_since <= 0 or to_do <= 0:
        return ""
    return f"({timedelta(seconds=round(elapsed_s * to_do / done_since))} left) "


@contextmanager
def progress_display() -> Iterator[Show]:
    """A bar per stage on a terminal; in a log, a line per tenth of a stage."""
    console = Console(stderr=True)
    name, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    bars: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    firsts: dict[str, tuple[float, float]] = {}  # when each stage was first shown, and how far it had got
    columns = name, BarColumn(), TimeElapsedColumn(), note
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4) as display:

        def show(stage: str, fraction: float, note: str) -> None:
            if stage not in bars:
                bars[stage] = display.add_task(stage, total=1.0, note="")
                firsts[stage] = time.monotonic(), fraction
            first_s, first_fraction = firsts[stage]
            note = f"{time_left(time.monotonic() - first_s, fraction - first_fraction, 1 - fraction)}{note}"
            display.update(bars[stage], completed=fraction, note=note)
            if not console.is_terminal and int(10 * fraction) > tenths.get(stage, 0):
                tenths[stage] = int(10 * fraction)
                print(f"{stage}: {fraction:.0%} {note}".rstrip(), file=sys.stderr, flush=True)

        yield show
