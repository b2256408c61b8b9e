"""`movie-ros bench`."""

import typer

from movie_ros.cli import bench_faults, bench_grid, bench_paper, bench_soak, bench_speed

app = typer.Typer(help="Measurements.", no_args_is_help=True, rich_markup_mode=None)
app.command()(bench_speed.speed)
app.command()(bench_grid.grid)
app.command()(bench_paper.paper)
app.command()(bench_faults.faults)
app.command()(bench_soak.soak)
