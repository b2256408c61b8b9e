"""One camera of a LeRobot dataset as clips, one for each episode."""

import math
from collections.abc import Iterator
from functools import partial

from movie_ros.recording.clips import Choice, Clip, Request, Shot
from movie_ros.recording.lerobot_dataset import INFO_FILE, STATE, Dataset, DatasetEpisode

MOST_RADIANS = 2 * math.pi + 0.1  # no arm's joint turns further, and some joint of every arm passes as many degrees


def dataset_clips(dataset: Dataset, key: str, request: Request) -> list[Clip]:
    return [
        Clip(
            partial(_shots, dataset, episode, key, request),
            [dataset.picture_file(episode, key), dataset.root / INFO_FILE],
            1 / dataset.fps,
        )
        for episode in dataset.episodes
    ]


def _shots(dataset: Dataset, episode: DatasetEpisode, key: str, request: Request, choice: Choice) -> Iterator[Shot]:
    numbers = choice(episode.length) if choice else range(episode.length)
    joints = _joints(dataset, episode) if request.joints and STATE in dataset.features else None
    file = dataset.root / f"{key}, episode {episode.index}"  # a video holds many, so its name would not tell which
    for number, picture in zip(numbers, dataset.pictures(episode, key, numbers), strict=True):
        yield Shot(picture, file, number, None, joints[number] if joints else None)


def _joints(dataset: Dataset, episode: DatasetEpisode) -> list[dict[str, float]]:
    """A dataset does not state its unit."""
    names = [name.removesuffix(".pos") for name in dataset.channel_names(STATE)]
    positions = dataset.numbers(episode, STATE)
    if abs(positions).max() > MOST_RADIANS:
        positions = positions * math.pi / 180
    return [dict(zip(names, row, strict=False)) for row in positions.tolist()]
