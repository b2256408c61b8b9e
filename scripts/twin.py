"""Prints the folder of a task's shipped model as trained with other settings, training it if need be.

twin.py TASK VIGMO [KEY=VALUE...]

If the shipped model started from another task's, the twin starts from that task's shipped model.
Twins are measured without adaptation, so their localisers are left untrained.
"""

import sys
from pathlib import Path

from movie_ros.cli.console import progress_display
from movie_ros.cli.training_jobs import Job
from movie_ros.core.settings import split_pairs
from movie_ros.model.catalog import CONFIG_FILE, read_config, shipped_models
from movie_ros.model.folder import load_model, save_model
from movie_ros.training.recipe import FastRecipe


def twin(task: str, vigmo: str, changes: dict[str, str]) -> Path:
    shipped, folder = shipped_models()[task], Path("out/twins", f"{task}.{vigmo}")
    config = read_config(shipped)
    recipe = FastRecipe(**{key: value for key, value in config.training.items() if key in FastRecipe.model_fields})
    if recipe.vigmo == vigmo and not changes:
        return shipped
    if not (folder / CONFIG_FILE).exists():
        settings = recipe.model_dump() | {"vigmo": vigmo, "test_episodes": 1, "localiser_updates": 0} | changes
        sibling = shipped_models()[name.split()[0]] if (name := config.training.get("started_from")) else None
        with progress_display() as show:
            Job(folder, config.training["seed"], "cpu", settings, show).fast(task, None, sibling)
        save_model(load_model(folder).with_planner(config.planner), folder)
    return folder


if __name__ == "__main__":
    print(twin(sys.argv[1], sys.argv[2], split_pairs(sys.argv[3:])))
