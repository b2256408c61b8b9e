"""A folder of recorded episodes: `episodes.json`, and one `.npz` file for each or bags of them."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from movie_ros.camera.resize import fitted
from movie_ros.core import formats
from movie_ros.core.arrays import array_names, array_shape, read_arrays
from movie_ros.core.environment import Environment, Frame, Vector
from movie_ros.core.errors import ConfigError, listed, suggestion, tell_user
from movie_ros.core.files import read_description, write_atomically
from movie_ros.core.pairing import Observation, Transition
from movie_ros.core.rollout import NO_DELAY, play_episode
from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec
from movie_ros.recording.bags import METADATA_FILE, bag_files
from movie_ros.recording.playback import marked_runs

DESCRIPTION_FILE = "episodes.json"
MAX_FRAME_BYTES = 8 << 30  # of all episodes, at the model's size
OPTIONAL_ARRAYS = "rewards", "success", "terminal"
CORRECTOR_ARRAYS = "depths", "joints"  # for a reference in 3D. Training does not read them.
Policy = Callable[[int, Frame, Vector], Vector | None]  # a step's number, frame and robot state to an action


class Description(Spec):
    format_version: int = formats.EPISODES.version
    task: str
    observation: ObservationSpec
    action: ActionSpec


@dataclass(frozen=True)
class Episode:
    """`images` and `robot_states` have one more row than the others."""

    images: Frame
    robot_states: Vector
    actions: Vector  # as applied, in [-1, 1]
    rewards: Vector | None
    success: NDArray[np.bool_] | None
    terminal: bool = False  # the task ended it, so nothing follows

    def marked_rewards(self) -> Vector:
        """Success marks stand in for rewards that were not recorded."""
        return np.asarray(self.success if self.rewards is None else self.rewards, np.float32)

    def transitions(self, frame_stack: int) -> Iterator[Transition]:
        def observation(step: int) -> Observation:
            return Observation(
                self.images[np.arange(step + 1 - frame_stack, step + 1).clip(0)], self.robot_states[step]
            )

        before = observation(0)
        for step, action in enumerate(self.actions, 1):
            after = observation(step)
            yield Transition(before, action, after)
            before = after

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        content = io.BytesIO()
        np.savez(content, **arrays)
        return content.getvalue()


def record(
    env: Environment, policy: Policy, seed: int, *, delayed: bool = False, noises: Iterator[Vector] | None = None
) -> Episode:
    """One episode. If `delayed`, actions take effect as late as the task has them. `noises` are added to them."""
    images: list[Frame] = []
    states: list[Vector] = []
    results = []

    def observe() -> None:
        images.append(env.frame())
        states.append(env.robot_state())

    def act(step: int) -> Vector | None:
        action = policy(step, images[-1], states[-1])
        return action + next(noises) if noises and action is not None else action

    steps = play_episode(env, seed, act, env.delay_range_steps if delayed else NO_DELAY)
    observe()
    for result in steps:
        results.append(result)
        observe()
    return Episode(
        np.stack(images),
        np.stack(states),
        np.stack([result.applied for result in results]),
        np.array([result.reward for result in results], np.float32),
        np.array([result.success for result in results]) if env.reports_success else None,
        results[-1].terminal,
    )


def episode_files(folder: Path) -> list[Path]:
    """Hidden files, such as those that macOS adds to a copy, are not episodes."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".npz")


def bags_in(folder: Path) -> list[Path]:
    """The folder itself, or folders in it."""
    return list(filter(bag_files, [folder, *sorted(path for path in folder.glob("[!.]*") if path.is_dir())]))


def describe(folder: Path) -> Description:
    hint = "Name a folder of episodes, as made by `movie-ros collect`."
    return read_description(folder / DESCRIPTION_FILE, Description, formats.EPISODES, hint, ConfigError)


def begin_folder(folder: Path, description: Description) -> None:
    """Make the folder, or check that more episodes may join it."""
    path = folder / DESCRIPTION_FILE
    if not path.exists():
        write_atomically(path, (description.model_dump_json(indent=2) + "\n").encode())
    elif describe(folder) != description:
        raise ConfigError(f"{path} describes another task, camera or robot. Choose another folder.")


def read_episodes(
    folder: Path,
    observation: ObservationSpec,
    action: ActionSpec,
    *,
    marked: bool,
    note: Callable[[str], None] = tell_user,
) -> list[Episode]:
    """With a model's image size and state channels. If `marked`, each needs rewards or success marks.

    `note` is told of every file, folder and array that is left out.
    """
    description = describe(folder)
    source = folder / DESCRIPTION_FILE
    recorded_names = description.observation.state_names
    if missing := [name for name in observation.state_names if name not in recorded_names]:
        raise ConfigError(f"{source}: observation.state lacks {missing[0]!r}, which the model needs.")
    for field in ("axes", "period_s"):
        if (found := getattr(description.action, field)) != (needed := getattr(action, field)):
            raise ConfigError(f"{source}: action.{field} is {found!r}, but the model has {needed!r}.")
    channels = [recorded_names.index(name) for name in observation.state_names]
    for line in (*unread_entries(folder), *_unread_arrays(folder, description)):
        note(line)
    shapes = (array_shape(path, "images") for path in episode_files(folder))
    require_room(folder, sum(shape[0] for shape in shapes if shape), observation)
    episodes: list[Episode] = []
    frames = 0
    for path, episode in _stored_episodes(folder, description):
        if marked and episode.rewards is None and episode.success is None:
            raise ConfigError(f"{path}: rewards and success are both missing. Training needs one of them.")
        if episodes and marked and (episode.rewards is None) != (episodes[0].rewards is None):
            raise ConfigError(f"{path}: rewards must be in every episode or in none.")
        frames += len(episode.images)
        require_room(folder, frames, observation)  # a bag tells its length only as it is read
        images = np.stack([fitted(image, observation) for image in episode.images])
        episodes.append(replace(episode, images=images, robot_states=episode.robot_states[:, channels]))
    if not episodes:
        raise ConfigError(f"{folder} holds no .npz episodes, and no bag with an episode that was marked as ended.")
    return episodes


def require_room(folder: Path, frames: int, observation: ObservationSpec) -> None:
    if frames * int(np.prod(observation.frame_shape)) > MAX_FRAME_BYTES:
        raise ConfigError(f"{folder} has over {MAX_FRAME_BYTES >> 30} GiB of frames. Use fewer or smaller ones.")


def unread_entries(folder: Path) -> Iterator[str]:
    """Sentences that name what a folder of episodes holds besides them."""
    read = {folder / DESCRIPTION_FILE, folder / METADATA_FILE, *episode_files(folder), *bag_files(folder)}
    others = []
    for path in sorted(set(folder.glob("[!.]*")) - read):
        if path.is_dir() and (deeper := [file for file in path.rglob("[!.]*") if file.suffix.lower() == ".npz"]):
            yield f"Left out {len(deeper)} .npz files in {path}. To use them, move them into {folder}."
        elif not (path.is_dir() and bag_files(path)):
            others.append(path.name + "/" if path.is_dir() else path.name)
    if others:
        yield f"Left out of {folder}, as neither .npz episodes nor bags: {listed(others)}."


def _unread_arrays(folder: Path, description: Description) -> Iterator[str]:
    known = [*_required_arrays(description), *OPTIONAL_ARRAYS, *CORRECTOR_ARRAYS]
    files_by_array = defaultdict(list)
    for path in episode_files(folder):
        for name in array_names(path):
            if name not in known:
                files_by_array[name].append(path.name)
    for name, files in files_by_array.items():
        advice = suggestion(name, known) or f" Only {', '.join(known)} are read."
        yield f"Left out the array {name!r} of {listed(files)}.{advice}"


def _required_arrays(description: Description) -> list[str]:
    return ["images", "actions", *(["robot_states"] if description.observation.state else [])]


def _stored_episodes(folder: Path, description: Description) -> Iterator[tuple[Path, Episode]]:
    """Those in files, then those in bags."""
    yield from ((path, read_episode(path, description)) for path in episode_files(folder))
    for bag in bags_in(folder):
        for run, success in marked_runs(bag, description.observation, description.action):
            ends = [run[0].before, *(step.after for step in run)]
            images = np.stack([end.stack[-1] for end in ends])
            states = np.stack([end.state for end in ends])
            marks = None if success is None else (np.arange(len(run)) == len(run) - 1) & success
            yield bag, Episode(images, states, np.stack([step.action for step in run]), None, marks)


def require_images(path: Path, images: NDArray[Any]) -> Frame:
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[-1] != 3 or not images.size:
        raise ConfigError(
            f"{path}: images is {images.dtype} {images.shape}; it must be uint8 (frames, height, width, 3)."
        )
    return images


def read_episode(path: Path, description: Description) -> Episode:
    state_size = len(description.observation.state)
    action_size = description.action.size
    arrays = read_arrays(path, _required_arrays(description), OPTIONAL_ARRAYS)
    images = require_images(path, arrays["images"])
    actions = arrays["actions"]
    steps = len(images) - 1
    if (actions.ndim and len(actions) != steps) or not steps:
        raise ConfigError(
            f"{path}: images has {len(images)} frames and actions has shape {actions.shape}. "
            "Each action needs a frame before it, and the last one a frame after it too."
        )
    if "success" in arrays and arrays["success"].size == 1:  # one mark, for how the episode ended
        arrays["success"] = np.append(np.zeros(steps - 1), arrays["success"])
    arrays.setdefault("robot_states", np.zeros((steps + 1, 0)))
    arrays.setdefault("terminal", np.array(False))
    shapes = {"actions": (steps, action_size), "robot_states": (steps + 1, state_size), "terminal": ()}
    for name, shape in (shapes | {"rewards": (steps,), "success": (steps,)}).items():
        if name in arrays:
            if np.squeeze(arrays[name]).shape != np.empty(shape).squeeze().shape:
                raise ConfigError(f"{path}: {name} has shape {arrays[name].shape} where {shape} is needed.")
            if np.abs(arrays[name].astype(float)).max(initial=0) > np.finfo(np.float32).max:
                raise ConfigError(f"{path}: {name} is too large for float32.")
            arrays[name] = arrays[name].reshape(shape).astype(np.float32)
    if np.abs(actions).max() > 1.001:
        raise ConfigError(f"{path}: actions reaches {np.abs(actions).max():g}. Scale each axis's range to [-1, 1].")
    for name in ("success", "terminal"):
        if name in arrays and not np.isin(arrays[name], (0, 1)).all():
            raise ConfigError(f"{path}: {name} must hold only true and false, or 1 and 0.")
    success = arrays["success"].astype(bool) if "success" in arrays else None
    return Episode(
        images, arrays["robot_states"], arrays["actions"], arrays.get("rewards"), success, bool(arrays["terminal"])
    )
