"""Reads a LeRobotDataset of version 3 from a folder, without LeRobot."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from movie_ros.camera.decoding import require_size
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, FrameError, headline, listed, require_known
from movie_ros.core.json_files import read_json

INFO_FILE = Path("meta", "info.json")
EPISODE_FILES = "meta/episodes/*/[!.]*.parquet"
IMAGES = "observation.images."
STATE = "observation.state"
SEEK_FROM_FRAMES = 30


@dataclass(frozen=True)
class DatasetEpisode:
    index: int
    length: int
    fields: dict[str, Any]  # its row in `meta/episodes`


def is_dataset(path: Path) -> bool:
    return (path / INFO_FILE).is_file()


def camera_name(key: str) -> str:
    return key.removeprefix(IMAGES)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    import av
    import pyarrow

    try:
        yield
    except (OSError, KeyError, TypeError, ValueError, FrameError, av.FFmpegError, pyarrow.ArrowException) as error:
        raise ConfigError(
            f"{path} cannot be read as a part of a LeRobot dataset ({headline(error)}). Download or copy the dataset "
            "again. One that is being recorded must be finalised first."
        ) from None


class Dataset:
    def __init__(self, root: Path, episodes: Sequence[range] = ()) -> None:
        """With `episodes`, it holds only those."""
        if not (find_spec("av") and find_spec("pyarrow")):
            raise ConfigError(f"{root} is a LeRobot dataset. To read it, install the [lerobot] extra.")
        from pyarrow import parquet

        self.root = root
        self._info = read_json(root / INFO_FILE, "Name a LeRobot dataset's folder.", ConfigError)
        with _reading(root / INFO_FILE):
            if not str(version := self._info["codebase_version"]).startswith("v3."):
                raise ConfigError(f"{root} is a LeRobot dataset of {version}. Convert it to v3 with LeRobot's script.")
            self.fps = float(self._info["fps"])
            if not 0 < self.fps < np.inf:
                raise ValueError("fps must be above 0")
            self.features: dict[str, dict[str, Any]] = dict(self._info["features"])
            self.cameras = {camera_name(key): key for key, one in self.features.items() if _is_colour(one)}
        self.episodes: list[DatasetEpisode] = []
        for file in sorted(root.glob(EPISODE_FILES)):
            with _reading(file):
                columns = [name for name in parquet.read_schema(file).names if not name.startswith("stats/")]
                rows = parquet.read_table(file, columns=columns).to_pylist()
                self.episodes += [DatasetEpisode(row["episode_index"], row["length"], row) for row in rows]
        if not (self.episodes and self.cameras):
            raise ConfigError(f"{root} has no finished episode with a camera. Was its recording finalised?")
        last = max(episode.index for episode in self.episodes)
        if any(span[-1] > last for span in episodes):
            raise ConfigError(f"{root} has episodes 0 to {last}. Choose among those.")
        if episodes:
            self.episodes = [one for one in self.episodes if any(one.index in span for span in episodes)]
        self._table = lru_cache(maxsize=4)(self._read_table)

    def camera_key(self, name: str | None) -> str:
        """Of the named camera, or else of the only one."""
        if name is None and len(self.cameras) > 1:
            raise ConfigError(f"{self.root} has the cameras {listed(list(self.cameras))}. Choose one with --camera.")
        name = camera_name(name or next(iter(self.cameras)))
        require_known(f"camera of {self.root}", name, self.cameras)
        return self.cameras[name]

    def is_video(self, key: str) -> bool:
        return bool(self.features[key]["dtype"] == "video")

    def picture_file(self, episode: DatasetEpisode, key: str) -> Path:
        """It may hold other episodes too."""
        return (
            self._file("video_path", episode, f"videos/{key}", key) if self.is_video(key) else self._data_file(episode)
        )

    def first_frame(self, episode: DatasetEpisode, key: str) -> int:
        """Its place in its video."""
        with _reading(self.root / EPISODE_FILES):
            return round(float(episode.fields[f"videos/{key}/from_timestamp"]) * self.fps)

    def channel_names(self, key: str) -> list[str]:
        """Numbered, if the dataset does not name them."""
        with _reading(self.root / INFO_FILE):
            size = int(np.prod(self.features[key]["shape"]))
            names = self.features[key].get("names") or []
            if isinstance(names, dict):  # datasets from version 2 group them, as under "motors"
                names = [name for group in names.values() if isinstance(group, list) for name in group]
            named = len(set(names)) == len(names) == size
            return [str(name) for name in names] if named else [f"{key.rpartition('.')[2]}_{n}" for n in range(size)]

    def numbers(self, episode: DatasetEpisode, key: str) -> NDArray[np.float64]:
        """(frames, channels)."""
        with _reading(self._data_file(episode)):
            return np.array(self._column(episode, key).to_pylist(), float).reshape(episode.length, -1)

    def pictures(self, episode: DatasetEpisode, key: str, numbers: Sequence[int]) -> Iterator[Frame]:
        """Those of the episode's frames, in rising order."""
        with _reading(self.picture_file(episode, key)):
            if self.is_video(key):
                yield from self._video_frames(episode, key, numbers)
                return
            cells = self._column(episode, key)
            for number in numbers:
                with Image.open(io.BytesIO(cells[number]["bytes"].as_py())) as image:
                    require_size(*image.size)
                    yield np.asarray(image.convert("RGB"))

    def _video_frames(self, episode: DatasetEpisode, key: str, numbers: Sequence[int]) -> Iterator[Frame]:
        import av

        first = self.first_frame(episode, key)
        with av.open(self.picture_file(episode, key).absolute(), format="mp4") as container:
            stream = container.streams.video[0]
            require_size(stream.codec_context.width, stream.codec_context.height)
            frames: Iterator[av.VideoFrame] = iter(())
            position = -np.inf
            for number in numbers:
                wanted = first + number
                if wanted - position > SEEK_FROM_FRAMES:
                    container.seek(int(wanted / self.fps / (stream.time_base or 1)), stream=stream)
                    frames = container.decode(stream)
                frame = next((one for one in frames if self._number_of(one.time) >= wanted), None)
                if frame is None:
                    raise ValueError(f"it ends before frame {number} of episode {episode.index}")
                position = wanted
                yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)

    def _number_of(self, time_s: float | None) -> int:
        if time_s is None:
            raise ValueError("a frame of it has no time")
        return round(time_s * self.fps)

    def _column(self, episode: DatasetEpisode, key: str) -> Any:
        table = self._table(self._data_file(episode), key)
        rows = np.flatnonzero(table["episode_index"].to_numpy() == episode.index)
        if len(rows) != episode.length:
            raise ValueError(f"it has {len(rows)} of the {episode.length} frames of episode {episode.index}")
        return table[key].take(rows)

    def _read_table(self, file: Path, key: str) -> Any:
        from pyarrow import parquet

        return parquet.read_table(file, columns=["episode_index", key])

    def _data_file(self, episode: DatasetEpisode) -> Path:
        return self._file("data_path", episode, "data")

    def _file(self, template: str, episode: DatasetEpisode, prefix: str, key: str = "") -> Path:
        with _reading(self.root / INFO_FILE):
            numbers = {name: episode.fields[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
            path = Path(self._info[template].format(video_key=key, **numbers))
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"its {template} leads out of the dataset")
        return self.root / path


def _is_colour(feature: dict[str, Any]) -> bool:
    info = feature.get("info") or {}
    is_depth = info.get("is_depth_map") or info.get("video.is_depth_map")
    return feature["dtype"] in ("video", "image") and not is_depth and 1 not in feature["shape"]
