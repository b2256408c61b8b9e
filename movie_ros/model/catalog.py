"""Finds model folders and reads their description, without torch."""

from pathlib import Path

from movie_ros.core.environment import Environment
from movie_ros.core.errors import ConfigError, ModelError, look_up
from movie_ros.core.files import read_description, require_writable
from movie_ros.model.config import FORMAT_VERSION, ModelConfig

VIEW_FILE = "view.png"  # one frame of the training view, for people to look at
CONFIG_FILE = "model.json"


def shipped_models() -> dict[str, Path]:
    """By task: from the source tree, or from the `share` folder of an installation."""
    here = Path(__file__).resolve()
    for root in (here.parents[2], *(parent / "share" / "movie_ros" for parent in here.parents)):
        if found := sorted(root.glob(f"models/*/{CONFIG_FILE}")):
            return {file.parent.name: file.parent for file in found}
    return {}


def model_folder(task: str, folder: str | Path | None) -> Path:
    if folder:
        return Path(folder).expanduser()
    hint = "or name a model folder made by `movie-ros train`."
    return look_up("task with a shipped model", task, shipped_models(), also=hint)


def read_config(folder: Path) -> ModelConfig:
    hint = "Name a model folder, as made by `movie-ros train`."
    return read_description(folder / CONFIG_FILE, ModelConfig, FORMAT_VERSION, hint, ModelError)


def require_vacant(folder: Path, overwrite: bool) -> None:
    if (folder / CONFIG_FILE).exists() and not overwrite:
        raise ConfigError(f"{folder} already holds a model. Choose another --out, or add --overwrite.")
    require_writable(folder / CONFIG_FILE)


def fit_environment(env: Environment, task: str, config: ModelConfig, folder: Path) -> None:
    """Have `env` give the model's image size and state channels. Refuses a model for another task or robot."""
    path = folder / CONFIG_FILE
    if config.task != task:
        raise ModelError(f"{path}: task is {config.task!r}, but the task to run is {task!r}.")
    for channel in config.observation.state:
        if channel not in env.observation_spec.state:
            sensed = ", ".join(f"{one.name} ({one.unit})" for one in env.observation_spec.state) or "nothing"
            raise ModelError(
                f"{path}: observation.state has {channel.name} ({channel.unit}), but {task} senses {sensed}."
            )
    for field in ("axes", "period_s", "stop"):
        if (found := getattr(config.action, field)) != (needed := getattr(env.action_spec, field)):
            raise ModelError(f"{path}: action.{field} is {found!r}, but {task} has {needed!r}.")
    env.observation_spec = config.observation
