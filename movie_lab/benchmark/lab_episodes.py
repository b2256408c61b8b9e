"""The episodes of the real Franka cell in the footage folder, as a folder of episodes that `train` reads."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from movie_ros.core.files import write_atomically
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.recording.clips import Request
from movie_ros.recording.episodes import Description, Episode, begin_folder
from movie_ros.recording.footage import open_footage

TRAINING_EPISODES = 6, 7, 8, 9
LATER_EPISODES = 10, 11, 12, 13  # other objects and, from 12 on, a camera that was bumped
EARLIER_EPISODES = 1, 2, 3, 4, 5  # other objects and other places of the camera
PERIOD_S = 0.2
SPEED_M_S = 0.25
DESCRIPTION = Description(
    task="lab",
    observation=ObservationSpec(
        height_px=84, width_px=140, state=tuple(Channel(name=f"tcp_{axis}", unit="m") for axis in "xyz")
    ),
    action=ActionSpec(
        axes=tuple(Axis(name=f"tcp_v{axis}", unit="m/s", low=-SPEED_M_S, high=SPEED_M_S) for axis in "xyz"),
        period_s=PERIOD_S,
        stop="zero",
    ),
)


def lab_episode(footage: Path, number: int) -> Episode:
    """Its actions are the tool's measured velocities."""
    folder = footage / "lab" / f"{number:04}"
    (clip,) = open_footage([folder / "scene.mp4"], Request(None, print))
    positions_m = np.array(json.loads((folder / "episode.json").read_bytes())["states"], np.float32)[:, :3]
    images = np.stack([shot.picture for shot in clip.shots(None)])[: len(positions_m)]
    actions = DESCRIPTION.action.scaled(np.diff(positions_m, axis=0) / PERIOD_S).clip(-1, 1)
    return Episode(images, positions_m, actions, None, np.arange(len(actions)) == len(actions) - 1)


def write_lab_episodes(footage: Path, numbers: Iterable[int], out: Path) -> None:
    begin_folder(out, DESCRIPTION)
    for number in numbers:
        write_atomically(out / f"{number:04}.npz", lab_episode(footage, number).to_bytes())
