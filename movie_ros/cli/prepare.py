"""`movie-ros prepare`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from movie_ros.cli.console import Device, Overrides, Overwrite, Seed, progress_display
from movie_ros.cli.train import require_training_extra
from movie_ros.core.settings import overridden, split_pairs
from movie_ros.model.catalog import require_vacant


def prepare(
    model: Annotated[Path, typer.Option(help="Any model folder. It is not changed.")],
    data: Annotated[Path, typer.Option(help="A few minutes of episodes from the model's training view.")],
    out: Annotated[Path, typer.Option(help="The model folder to make.")],
    seed: Seed = 0,
    device: Device = "auto",
    overrides: Overrides = None,
    overwrite: Overwrite = False,
) -> None:
    """Add what `live` and `warm` need to a model. Its weights, and so its saved adaptations, stay valid."""
    require_training_extra()
    import torch

    from movie_ros.cli.training_jobs import fingerprint_of
    from movie_ros.model.folder import load_model, save_model, save_view
    from movie_ros.planning.backends import resolve_device
    from movie_ros.recording.episodes import read_episodes
    from movie_ros.training.preparing import prepared
    from movie_ros.training.recipe import PreparingRecipe
    from movie_ros.training.reprojection import Footage
    from movie_ros.training.stages import Stages

    torch.set_num_threads(1)
    require_vacant(out, overwrite)
    recipe, loaded = overridden(PreparingRecipe(), split_pairs(overrides or []), "setting"), load_model(model)
    episodes = read_episodes(data, loaded.config.observation, loaded.config.action, marked=False)
    footage = Footage(torch.from_numpy(np.concatenate([one.images for one in episodes])), None, recipe.camera_range)
    how = fingerprint_of(episodes) | recipe.model_dump()
    with progress_display() as show:
        stages = Stages(out, seed, {"model": loaded.base_hash(), **how}, show, resolve_device(device))
        made = prepared(loaded, footage, episodes, recipe, stages)
    training = loaded.config.training | {"prepared": how | {"seed": seed, "cpu_minutes": round(stages.cpu_s / 60, 1)}}
    save_view(episodes[0].images[0], out)
    save_model(replace(made, config=made.config.model_copy(update={"training": training})), out)
    stages.finish()
    print(f"Saved {out}, prepared for `live`.")
