"""The `movie-ros` command. Each command imports its heavy parts itself, so that the others start fast."""

import sys

import typer

from movie_ros.cli import (
    bench,
    collect,
    demo,
    doctor,
    evaluate,
    export,
    importing,
    launch,
    listing,
    prepare,
    rehearse,
    replay,
    train,
)
from movie_ros.core.errors import USER_ERROR_EXIT_CODE, MovieRosError

app = typer.Typer(
    help="Keeps a pixel-based robot policy working after its camera moves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(launch.launch)
app.command()(doctor.doctor)
app.command()(rehearse.rehearse)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(collect.collect)
app.command()(replay.replay)
app.command()(prepare.prepare)
app.command("import")(importing.import_checkpoint)
app.command()(export.export)
app.command("list")(listing.list_names)
app.add_typer(bench.app, name="bench")


def main() -> None:
    try:
        app(prog_name="movie-ros")
    except MovieRosError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USER_ERROR_EXIT_CODE)
