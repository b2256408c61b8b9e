"""`scripts/measure SET... [-- GRID OPTIONS]` reruns those sets into results/, then rewrites the manual's tables."""

import subprocess
import sys

from movie_lab.experiments import in_3d, metaworld, own_cell, simulated, timed
from movie_lab.experiments.runner import Experiment
from movie_lab.figures.pages import rewrite_pages
from movie_ros.core.errors import MovieRosError, look_up

SETS = {
    measure.__name__: measure
    for measure in (*simulated.SETS, *in_3d.SETS, *metaworld.SETS, *own_cell.SETS, *timed.SETS)
}


def main(words: list[str]) -> None:
    """A grid keeps its finished cells, so the same command resumes."""
    end = words.index("--") if "--" in words else len(words)
    chosen = {name: look_up("set", name, SETS) for name in words[:end]}
    for name, measure in chosen.items():
        measure(Experiment(name, words[end + 1 :]))
    rewrite_pages()


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (MovieRosError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
