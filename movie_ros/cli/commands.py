"""The commands of `movie-ros`. Each imports its heavy parts itself, so that `--help` is quick."""

from movie_ros.cli.groups import command_group

COMMANDS = {
    "demo": "sim_bridge.cli.demo:demo",
    "launch": "movie_ros.cli.launch:launch",
    "reference": "movie_ros.cli.reference:reference",
    "correct": "movie_ros.cli.correct:correct",
    "guide": "movie_ros.cli.guide:guide",
    "openpi": "movie_ros.cli.openpi:openpi",
    "doctor": "movie_ros.cli.doctor:doctor",
    "rehearse": "sim_bridge.cli.rehearse:rehearse",
    "eval": "sim_bridge.cli.evaluate:evaluate",
    "train": "movie_ros.cli.train:train",
    "collect": "movie_ros.cli.collect:collect",
    "replay": "movie_ros.cli.replay:replay",
    "prepare": "movie_ros.cli.prepare:prepare",
    "import": "movie_ros.cli.importing:import_checkpoint",
    "export": "movie_ros.cli.export:export",
    "list": "movie_ros.cli.listing:list_names",
    "bench": "movie_lab.cli.bench:app",
}
app = command_group("movie-ros", "Keeps a pixel-based robot policy working after its camera moves.", COMMANDS)
