"""`movie-ros bench`."""

from movie_ros.cli.groups import command_group

COMMANDS = {
    "speed": "movie_lab.cli.speed:speed",
    "view": "movie_lab.cli.view:view",
    "grid": "movie_lab.cli.grid:grid",
    "paper": "movie_lab.cli.paper:paper",
    "demonstrate": "movie_lab.cli.demonstrate:demonstrate",
    "faults": "movie_lab.cli.faults:faults",
    "soak": "movie_lab.cli.soak:soak",
}
app = command_group("bench", "Measurements.", COMMANDS)
