"""`train` and `prepare`: models from a folder of recorded episodes, with no simulator."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np
import torch

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, tell_user
from movie_ros.core.paths import user_path
from movie_ros.core.progress import Show, show_nothing
from movie_ros.core.settings import overridden
from movie_ros.model.catalog import model_files
from movie_ros.model.config import ModelConfig, on_a_table
from movie_ros.model.folder import load_model
from movie_ros.recording.dataset_episodes import episode_folder
from movie_ros.recording.delay import measured_delay_steps
from movie_ros.recording.episodes import Episode, describe, read_episodes
from movie_ros.training import recorded
from movie_ros.training.carried_reference import reference_of_episodes
from movie_ros.training.job import Fields, deliver, fingerprint_of, lineage, load_sibling, training_job
from movie_ros.training.preparing import prepared
from movie_ros.training.recipe import EpisodesRecipe, PreparingRecipe, model_config
from movie_ros.training.reprojection import Footage
from movie_ros.training.tabletop import recipe as tabletop
from movie_ros.training.tabletop.things import Thing, find_things


def train(
    data: str | Path,
    out: str | Path,
    *,
    start_from: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    show: Show = show_nothing,
    camera: str | None = None,
) -> str:
    """Train a model on the episodes in `data`, and save it in `out`. After a kill, the same call resumes.

    `data` may be a LeRobot dataset. Among several cameras in one, `camera` chooses.
    `settings` are those of `movie-ros train --set`. Returns what there is to say of the model.
    """
    data = user_path(data)
    inputs = model_files(user_path(start_from)) if start_from else []
    with training_job(out, inputs, seed=seed, device=device, overwrite=overwrite, show=show) as job:
        recipe = overridden(EpisodesRecipe(), settings or {}, "training setting")
        with episode_folder(data, camera) as folder:
            description = describe(folder)
            config = model_config(description.task, description.observation, description.action)
            sibling = load_sibling(start_from, config)
            episodes = read_episodes(folder, config.observation, config.action, marked=True)
            good = recorded.good_episodes(episodes, config, recipe)
            things = _things_to_follow(episodes, config, recipe)
            if things:
                chosen = {**tabletop.defaults(things, sibling), **(settings or {})}
                recipe = overridden(EpisodesRecipe(), chosen, "training setting")
                config = _with_measured_delay(tabletop.tabletop_config(config, len(things)), folder)

        how = {"recipe": "recorded", **fingerprint_of(episodes), **lineage(sibling), **recipe.model_dump()}
        how["things"] = [list(thing.rgb) for thing in things]
        stages = job.stages({"task": config.task, **how})
        if things:
            model = tabletop.train(episodes, good, things, config, recipe, stages, sibling)
        else:
            model = recorded.train(episodes, good, config, recipe, stages, sibling)

        fields: Fields = {"training": job.provenance(how, stages), "score": {}}
        make_reference = _no_reference if things else partial(reference_of_episodes, data, camera)
        about_reference = deliver(model, stages, fields, usual_view(episodes), make_reference)
    return f"It has no score: recorded episodes cannot test a policy. {about_reference}"


def usual_view(episodes: Sequence[Episode]) -> Frame:
    """The first frame of the episode whose light is the most usual. The camera's colours are checked against it."""
    colours = np.array([episode.images[0].mean((0, 1)) for episode in episodes])
    usual = episodes[int(np.abs(colours - np.median(colours, 0)).sum(1).argmin())]
    return np.asarray(usual.images[0])


def _things_to_follow(episodes: Sequence[Episode], config: ModelConfig, recipe: EpisodesRecipe) -> list[Thing]:
    """The user is told at once, since a thing that is missed would make the whole training useless."""
    usual = recipe.prepare and recipe.vigmo == "off" and not recipe.tint_std
    if not (recipe.tabletop and usual and on_a_table(config.observation, config.action)):
        return []
    if not (things := find_things(episodes)):
        tell_user("No coloured things are found in these episodes, so the model learns from whole pictures.")
        return []
    named = (f"#{bytes(thing.rgb).hex()}, which {'moves' if thing.moves else 'stays put'}" for thing in things)
    tell_user(
        f"The model follows the things of these colours, and is blind to all else: {'; '.join(named)}. "
        "If one is missing, give it a colour of its own, or train with --set tabletop=false."
    )
    return things


def _no_reference() -> NoReturn:
    raise ConfigError("A tabletop model finds its table by itself, and more exactly.")


def _with_measured_delay(config: ModelConfig, folder: Path) -> ModelConfig:
    if (steps := measured_delay_steps(folder, config.action)) is None:
        return config
    return config.model_copy(update={"action": config.action.model_copy(update={"delay_steps": steps})})


def prepare(
    model: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    show: Show = show_nothing,
) -> str:
    """Save in `out` a copy of `model` with what `live` and `warm` need, made from the episodes in `data`.

    `settings` are those of `movie-ros prepare --set`. Returns what there is to say of the model.
    """
    data = user_path(data)
    recipe = overridden(PreparingRecipe(), settings or {}, "setting")
    original = load_model(model)
    if original.config.backbone.kind == "tabletop":
        raise ConfigError(f"{model} is a tabletop model, which `train` prepares. Use `train --start-from` instead.")
    inputs = model_files(user_path(model))
    with training_job(out, inputs, seed=seed, device=device, overwrite=overwrite, show=show) as job:
        episodes = read_episodes(data, original.config.observation, original.config.action, marked=False)
        frames = torch.from_numpy(np.concatenate([episode.images for episode in episodes]))
        footage = Footage(frames, None, recipe.camera_range)

        how = fingerprint_of(episodes) | recipe.model_dump()
        stages = job.stages({"model": original.base_hash(), **how})
        made = prepared(original, footage, episodes, recipe, stages)

        fields: Fields = {"training": original.config.training | {"prepared": job.provenance(how, stages)}}
        return deliver(made, stages, fields, usual_view(episodes), partial(reference_of_episodes, data))
