"""Finds model folders and reads their description, without torch."""

import json
from pathlib import Path

from movie_ros.core.environment import Environment
from movie_ros.core.errors import ModelError, explained, look_up
from movie_ros.model.config import FORMAT_VERSION, ModelConfig

CONFIG_FILE = "model.json"


def shipped_models() -> dict[str, Path]:
    """By task: from the source tree, or from the `share` folder of an installation."""
    here = Path(__file__).resolve()
    for root in (here.parents[2], *(parent / "share" / "movie_ros" for parent in here.parents)):
        if found := sorted(root.glob(f"models/*/{CONFIG_FILE}")):
            return {file.parent.name: file.parent for file in found}
    return {}


def model_folder(task: str, folder: str | Path | None) -> Path:
    return Path(folder).expanduser() if folder else look_up("task", task, shipped_models())


def read_config(folder: Path) -> ModelConfig:
    path = folder / CONFIG_FILE
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Name a model folder, as made by `movie-ros train`.") from None
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}.") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version != FORMAT_VERSION:
        raise ModelError(f"{path}: format_version is {version!r}, and this release reads {FORMAT_VERSION}.")
    with explained(str(path), ModelError):
        return ModelConfig.model_validate(fields)


def require_fit(folder: Path, config: ModelConfig, task: str, env: Environment) -> None:
    """Refuse a model made for another task, camera or robot."""
    path = folder / CONFIG_FILE
    if config.task != task:
        raise ModelError(f"{path}: task is {config.task!r}, but the task to run is {task!r}.")
    for group, ours, theirs, fields in (
        ("observation", config.observation, env.observation_spec, ("height_px", "width_px", "state")),
        ("action", config.action, env.action_spec, ("axes", "period_s", "stop")),
    ):
        for field in fields:
            if (found := getattr(ours, field)) != (needed := getattr(theirs, field)):
                raise ModelError(f"{path}: {group}.{field} is {found!r}, but {task} has {needed!r}.")
