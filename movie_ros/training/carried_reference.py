"""The reference that a new model carries, so that `live` can correct its camera."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from movie_ros.core.errors import ConfigError
from movie_ros.model.catalog import REFERENCE_FOLDER
from movie_ros.recording.clips import Request
from movie_ros.recording.footage import open_footage
from movie_ros.recording.references import reference_of
from movie_ros.view.reference import Reference, require_room, save_reference


def reference_of_episodes(folder: Path, camera: str | None = None) -> Reference:
    """At the recorded size, which may show more than the model sees. Stills would double the model's folder."""
    return replace(reference_of(open_footage([folder], Request(camera, lambda _: None))), stills=None)


def save_carried_reference(make: Callable[[], Reference], model: Path) -> str:
    """Returns a sentence for the user. A model is worth having without one, as when its camera follows the robot."""
    folder = model / REFERENCE_FOLDER
    try:
        require_room(folder, overwrite=True)
        shutil.rmtree(folder, ignore_errors=True)  # that of a model which is being replaced
        save_reference(make(), folder)
    except ConfigError as error:
        return f"It carries no reference, so `live` works without the corrector. {error}"
    return "It carries a reference for the corrector."
