"""Finds model folders and reads their description, without torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from movie_ros.core import formats
from movie_ros.core.environment import Environment
from movie_ros.core.errors import ConfigError, ModelError, look_up
from movie_ros.core.files import Paths, claimed, read_description, require_distinct, require_writable
from movie_ros.core.paths import absolute_path, user_path
from movie_ros.core.plugins import is_import_path, is_plugin, split_arguments
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.model.config import ModelConfig
from movie_ros.model.saved_adaptation import base_hash_of
from movie_ros.view.reference import reference_files

VIEW_FILE = "view.png"  # one frame of the training view, for people to look at
CONFIG_FILE = "model.json"
BACKBONE_FILE = "backbone.safetensors"
PREPARATION_FILE = "preparation.safetensors"
REFERENCE_FOLDER = "reference"
NO_REFERENCE = "none"
RETIRED_FOLDER = "retired"
SHORT_HASH_DIGITS = 12


def shipped_models() -> dict[str, Path]:
    """By task: from the source tree, or from the `share` folder of an installation."""
    return {file.parent.name: file.parent for file in _shipped(f"models/*/{CONFIG_FILE}")}


def retired_models() -> dict[str, Path]:
    """Those that an earlier release shipped, by the start of their base hash. A folder is named TASK.HASH."""
    return {file.parent.suffix[1:]: file.parent for file in _shipped(f"models/{RETIRED_FOLDER}/*/{CONFIG_FILE}")}


def is_shipped(folder: Path) -> bool:
    return folder.resolve() in (ours.resolve() for ours in (*shipped_models().values(), *retired_models().values()))


def shipped_clones() -> dict[str, Path]:
    """By task: ordinary policies, for the tasks that have no model of ours."""
    return {file.stem: file for file in _shipped("models/clones/*.onnx")}


def _shipped(pattern: str) -> list[Path]:
    here = Path(__file__).resolve()
    for root in (here.parents[2], *(parent / "share" / "movie_ros" for parent in here.parents)):
        if found := sorted(root.glob(pattern)):
            return found
    return []


def black_box_of(
    task: str, policy: str | Path | None, model: str | Path | None, method: str, memory: str | Path | None
) -> str | None:
    """The file or class that a run has in the place of a model of ours, if any. `live`, the default, then rests."""
    if policy and model:
        raise ConfigError("Name either a policy of your own or a model of ours, not both.")
    chosen = policy or (None if model else shipped_clones().get(task))
    if not chosen:
        return None
    if method not in ("none", "live") or memory:
        raise ConfigError(f"The policy {chosen} is frozen, and nothing adapts it. Leave out the method and the memory.")
    return str(chosen) if is_plugin(str(chosen)) else str(absolute_path(chosen))


def black_box_inputs(policy: str, reference: str | Path | None) -> list[Path]:
    """The files that a run of it reads."""
    named = named_reference(reference)
    return [*([] if is_plugin(policy) else [Path(policy)]), *(reference_files(named) if named else ())]


def model_folder(task: str, folder: str | Path | None, memory: str | Path | None = None) -> Path:
    """A `memory` that was saved for a shipped model's forerunner gets that model back."""
    hint = "or name a model folder made by `movie-ros train`."
    found = user_path(folder) if folder else look_up("task with a shipped model", task, shipped_models(), also=hint)
    retired = retired_models().get(base_hash_of(user_path(memory))[:SHORT_HASH_DIGITS]) if memory else None
    if not retired:
        return found
    successor = shipped_models().get(retired.stem)
    return retired if successor and found.resolve() == successor.resolve() else found


def model_files(folder: Path) -> list[Path]:
    """All that a model may have, its description last. Other files in the folder are the user's."""
    names = VIEW_FILE, BACKBONE_FILE, PREPARATION_FILE, CONFIG_FILE
    return [*reference_files(folder / REFERENCE_FOLDER), *(folder / name for name in names)]


def run_inputs(model: Path, reference: str | Path | None) -> list[Path]:
    """The files of a model, and of the reference that is named beside it."""
    named = named_reference(reference)
    return [*model_files(model), *(reference_files(named) if named else ())]


def read_config(folder: Path) -> ModelConfig:
    hint = "Name a model folder, as made by `movie-ros train`."
    return read_description(folder / CONFIG_FILE, ModelConfig, formats.MODEL, hint, ModelError)


def named_reference(given: str | Path | None) -> Path | None:
    return user_path(given) if given and str(given) != NO_REFERENCE else None


def reference_folder(model: Path, method: str, given: str | Path | None) -> Path | None:
    """Of the corrector in front of the model: the one given, under any method, or else `live` takes the model's own."""
    if given:
        return named_reference(given)
    own = model / REFERENCE_FOLDER
    return own if method == "live" and any(file.exists() for file in reference_files(own)) else None


def require_vacant(folder: Path, overwrite: bool) -> None:
    if (folder / CONFIG_FILE).exists() and not overwrite:
        raise ConfigError(f"{folder} already holds a model. Choose another --out, or add --overwrite.")
    require_writable(folder / CONFIG_FILE)


@contextmanager
def claimed_for_model(folder: Path, overwrite: bool, inputs: Paths = ()) -> Iterator[None]:
    """For as long as a model is being made in `folder`."""
    require_distinct(model_files(folder), inputs)
    with claimed([folder / CONFIG_FILE]):
        require_vacant(folder, overwrite)
        yield


def fit_environment(env: Environment, task: str, config: ModelConfig, folder: Path) -> None:
    """Have `env` give the model's image size and state channels. Refuses a model for another task or robot."""
    require_fit(env, task, config.task, config.observation, config.action, folder / CONFIG_FILE)
    env.observation_spec = config.observation


def _same_task(trained_on: str, task: str) -> bool:
    """A user's environment may be given other arguments, and their episodes may call it what they like."""
    if not is_import_path(task):
        return trained_on == task
    return not is_import_path(trained_on) or split_arguments(trained_on)[0] == split_arguments(task)[0]


def require_fit(
    env: Environment, task: str, trained_on: str, observation: ObservationSpec, action: ActionSpec, path: Path
) -> None:
    """A user's environment has no names or units of its own, so any will do for the same numbers in the same order."""
    if not _same_task(trained_on, task):
        raise ModelError(f"{path}: task is {trained_on!r}, but the task to run is {task!r}.")
    if is_import_path(task):
        if len(observation.state) == len(env.observation_spec.state):
            observation = env.observation_spec
        ours, theirs = ([(axis.low, axis.high) for axis in spec.axes] for spec in (action, env.action_spec))
        if len(ours) == len(theirs) and np.allclose(ours, theirs):
            action = action.model_copy(update={"axes": env.action_spec.axes})
    for channel in observation.state:
        if channel not in env.observation_spec.state:
            sensed = ", ".join(f"{one.name} ({one.unit})" for one in env.observation_spec.state) or "nothing"
            raise ModelError(
                f"{path}: observation.state has {channel.name} ({channel.unit}), but {task} senses {sensed}."
            )
    for field in ("axes", "period_s", "stop"):
        if (found := getattr(action, field)) != (needed := getattr(env.action_spec, field)):
            raise ModelError(f"{path}: action.{field} is {found!r}, but {task} has {needed!r}.")
