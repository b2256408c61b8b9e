"""Runs `movie-ros` commands for one set of figures, from the repository's root."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from movie_ros.model.catalog import CONFIG_FILE, NO_REFERENCE


@dataclass(frozen=True)
class Experiment:
    name: str
    grid_options: Sequence[str] = ()
    python: str = sys.executable

    @property
    def results(self) -> Path:
        return Path("results", self.name)

    @property
    def results_file(self) -> Path:
        return self.results.with_suffix(".json")

    @property
    def scratch(self) -> Path:
        """For episodes and models, which are not committed."""
        return Path("out", self.name)

    def run(self, *words: object, **options: object) -> None:
        """A list or a tuple repeats its option. `shift_at` becomes `--shift-at`."""
        line = [self.python, "-m", "movie_ros", *map(str, words)]
        for name, given in options.items():
            values = given if isinstance(given, list | tuple) else [given]
            line += [f"--{name.replace('_', '-')}={value}" for value in values]
        print("movie-ros", *line[3:], flush=True)
        subprocess.run(line, check=True)

    def grid(self, subfolder: str = "", **options: object) -> None:
        """With no corrector unless a `reference` is given, so that these sets measure the methods themselves."""
        tasks = options["task"] if isinstance(options["task"], list | tuple) else [options["task"]]
        options.setdefault("reference", [f"{task}={NO_REFERENCE}" for task in tasks])
        self.run("bench", "grid", *self.grid_options, out=self.results / subfolder, **options)

    def collect(self, name: str, **options: object) -> Path:
        folder = self.scratch / name
        if not folder.is_dir():
            self.run("collect", out=folder, **options)
        return folder

    def rehearse(self, name: str, *words: str, **options: object) -> None:
        out = self.results / f"{name}.json"
        if not out.exists():
            self.run("rehearse", "port:=0", *words, out=out, **options)

    def train(self, name: str, **options: object) -> Path:
        """Its `model.json` is kept with the results."""
        folder = self.scratch / name
        if not (folder / CONFIG_FILE).exists():
            self.run("train", out=folder, **options)
        self.results.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / CONFIG_FILE, self.results / f"{name}.json")
        return folder
