"""What every recipe shares: a claimed folder, resumable stages, and the saving of the finished model."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import Paths
from movie_ros.core.paths import user_path
from movie_ros.core.progress import Show
from movie_ros.model.catalog import SHORT_HASH_DIGITS, claimed_for_model
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model, load_model, save_view
from movie_ros.planning.backends import resolve_device
from movie_ros.recording.episodes import Episode
from movie_ros.runtimes.threads import one_thread
from movie_ros.training.carried_reference import save_carried_reference
from movie_ros.training.stages import Stages
from movie_ros.view.reference import Reference

Fields = dict[str, JsonValue]


@dataclass(frozen=True)
class Job:
    folder: Path
    seed: int
    device: str
    show: Show

    def stages(self, identity: Fields) -> Stages:
        """Only a training with the same `identity` resumes from them."""
        return Stages(self.folder, self.seed, identity, self.show, self.device)

    def provenance(self, how: Fields, stages: Stages) -> Fields:
        """For `training` in `model.json`."""
        return how | {"seed": self.seed, "cpu_minutes": round(stages.cpu_s / 60, 1)}


@contextmanager
def training_job(
    out: str | Path, inputs: Paths, *, seed: int, device: str, overwrite: bool, show: Show
) -> Iterator[Job]:
    """Holds `out` against other trainings. It may be none of `inputs`."""
    folder = user_path(out)
    with claimed_for_model(folder, overwrite, inputs), one_thread():
        yield Job(folder, seed, resolve_device(device), show)


def deliver(model: Model, stages: Stages, fields: Fields, view: Frame, film: Callable[[], Reference]) -> str:
    """Saves the model with `fields` changed in its `model.json`. Returns a sentence about its reference."""
    save_view(view, stages.folder)
    about_reference = save_carried_reference(film, stages.folder)
    stages.deliver(replace(model, config=model.config.model_copy(update=fields)))
    return about_reference


def fingerprint_of(episodes: Sequence[Episode]) -> Fields:
    """So that a training never resumes on other data."""
    digest = hashlib.sha256()
    for episode in episodes:
        for column in vars(episode).values():
            digest.update(b"" if column is None else np.ascontiguousarray(column).data)
    return {"data_episodes": len(episodes), "data_sha256": digest.hexdigest()}


def load_sibling(folder: str | Path | None, config: ModelConfig) -> Model | None:
    """A trained model that lends its convolutions and localiser to one of `config`."""
    if not folder:
        return None
    sibling = load_model(folder)
    if _encoder_design(sibling.config) != _encoder_design(config):
        raise ConfigError(f"{folder} has another encoder. Start from a model of the fast or recorded recipe.")
    return sibling


def _encoder_design(config: ModelConfig) -> tuple[object, ...]:
    encoder = config.backbone.encoder
    frames_at_once = 1 if encoder.frame_head else config.observation.frame_stack
    return encoder.convolutions, encoder.pooling == "flatten", frames_at_once


def lineage(sibling: Model | None) -> Fields:
    return {"started_from": f"{sibling.config.task} {sibling.base_hash()[:SHORT_HASH_DIGITS]}"} if sibling else {}
