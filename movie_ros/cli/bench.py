"""`movie-ros bench`."""

import typer

from movie_ros.cli import bench_grid, bench_speed

app = typer.Typer(help="Measurements.", no_args_is_help=True, rich_markup_mode=None)
app.command()(bench_speed.speed)
app.command()(bench_grid.grid)
