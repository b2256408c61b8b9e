"""A LeRobot dataset as a folder of our episodes, for training."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from movie_ros.camera.resize import fitted
from movie_ros.core.errors import ConfigError, explained, tell_user
from movie_ros.core.files import write_atomically
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.recording.episodes import Description, Episode, begin_folder, require_room
from movie_ros.recording.lerobot_dataset import STATE, Dataset, DatasetEpisode, is_dataset

ACTION = "action"
REWARD = "next.reward"
SUCCESS = "next.success"
MODEL_SIDE_PX = 84
UNIT = "dataset"  # it states none


@contextmanager
def episode_folder(data: Path, camera: str | None) -> Iterator[Path]:
    """`data` itself, unless that is a dataset."""
    if not is_dataset(data):
        if camera:
            raise ConfigError(f"A camera is chosen only in a LeRobot dataset, and {data} is none.")
        yield data
        return
    dataset = Dataset(data)
    key = dataset.camera_key(camera)
    description = _described(dataset)
    require_room(data, sum(episode.length for episode in dataset.episodes), description.observation)
    if not {REWARD, SUCCESS} & set(dataset.features):
        tell_user(f"{data} has neither {REWARD} nor {SUCCESS}, so each episode is taken to end in success.")
    with tempfile.TemporaryDirectory() as scratch:
        begin_folder(Path(scratch), description)
        for episode in dataset.episodes:
            if episode.length < 2:
                tell_user(f"Left out episode {episode.index} of {data}, which has one frame.")
                continue
            converted = _converted(dataset, episode, key, description)
            write_atomically(Path(scratch, f"{episode.index:06}.npz"), converted.to_bytes())
        yield Path(scratch)


def _described(dataset: Dataset) -> Description:
    """Each axis spans what the dataset's actions do."""
    if ACTION not in dataset.features:
        raise ConfigError(f"{dataset.root} has no feature {ACTION!r}, which training needs.")
    for key in {ACTION, STATE, REWARD} & set(dataset.features):
        for episode in dataset.episodes:
            if not np.isfinite(dataset.numbers(episode, key)).all():
                raise ConfigError(f"{dataset.root}: {key} is not finite in episode {episode.index}. Delete that one.")
    actions = np.concatenate([dataset.numbers(episode, ACTION) for episode in dataset.episodes])
    lows = actions.min(0)
    highs = np.maximum(actions.max(0), lows + 1e-6)
    names = dataset.channel_names(ACTION)
    state_names = dataset.channel_names(STATE) if STATE in dataset.features else []
    with explained(str(dataset.root)):
        axes = (
            Axis(name=name, unit=UNIT, low=low, high=high) for name, low, high in zip(names, lows, highs, strict=True)
        )
        state = tuple(Channel(name=name, unit=UNIT) for name in state_names)
        return Description(
            task=dataset.root.resolve().name,
            observation=ObservationSpec(
                height_px=MODEL_SIDE_PX, width_px=MODEL_SIDE_PX, state=state, state_is_input=bool(state)
            ),
            action=ActionSpec(axes=tuple(axes), period_s=1 / dataset.fps, stop="hold"),
        )


def _converted(dataset: Dataset, episode: DatasetEpisode, key: str, description: Description) -> Episode:
    """No frame follows the last action, so that is dropped, and what it earned goes to the one before."""
    pictures = dataset.pictures(episode, key, range(episode.length))
    images = np.stack([fitted(picture, description.observation) for picture in pictures])
    states = dataset.numbers(episode, STATE) if STATE in dataset.features else np.zeros((episode.length, 0))
    actions = description.action.scaled(dataset.numbers(episode, ACTION)[:-1])

    def earned(feature: str) -> np.typing.NDArray[np.float32] | None:
        if feature not in dataset.features:
            return None
        values = dataset.numbers(episode, feature)[:, 0].astype(np.float32)
        values[-2] += values[-1]
        return values[:-1]

    rewards = earned(REWARD)
    marks = earned(SUCCESS)
    success = None if marks is None else marks > 0
    if rewards is None and success is None:
        success = np.arange(len(actions)) == len(actions) - 1
    return Episode(images, states.astype(np.float32), actions, rewards, success)
