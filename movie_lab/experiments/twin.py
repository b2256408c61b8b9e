"""A task's shipped model as trained with other settings, for comparing them."""

from collections.abc import Mapping
from pathlib import Path

from movie_lab.teachers.fast_training import train_from_teacher
from movie_ros.cli.console import progress_display
from movie_ros.model.catalog import CONFIG_FILE, read_config, shipped_models
from movie_ros.model.folder import load_model, save_model
from movie_ros.training.recipe import FastRecipe


def twin(task: str, vigmo: str, changes: Mapping[str, object]) -> Path:
    """Its folder, after training it if need be. Twins are measured without adaptation, so they get no localiser.

    If the shipped model started from another task's, the twin starts from that task's shipped model.
    """
    shipped = shipped_models()[task]
    config = read_config(shipped)
    recipe = FastRecipe.model_validate(
        {key: config.training[key] for key in FastRecipe.model_fields if key in config.training}
    )
    if recipe.vigmo == vigmo and not changes:
        return shipped
    folder = Path("out/twins", f"{task}.{vigmo}")
    if (folder / CONFIG_FILE).exists():
        return folder
    settings = {**recipe.model_dump(), "vigmo": vigmo, "test_episodes": 1, "localiser_updates": 0, **changes}
    lineage = config.training.get("started_from")
    sibling = shipped_models()[str(lineage).split()[0]] if lineage else None
    seed = int(str(config.training["seed"]))
    with progress_display() as show:
        train_from_teacher(
            task,
            folder,
            teacher_file=None,
            start_from=sibling,
            settings=settings,
            seed=seed,
            device="cpu",
            overwrite=False,
            show=show,
        )
    save_model(load_model(folder).with_planner(config.planner), folder)
    return folder
