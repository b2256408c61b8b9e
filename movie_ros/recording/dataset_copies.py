"""A copy of a LeRobot dataset in which the cameras that moved show their training views."""

import io
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any

from PIL import Image

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, headline, tell_user
from movie_ros.core.files import partial_path
from movie_ros.core.paths import absolute_path
from movie_ros.core.progress import Show
from movie_ros.recording.clips import Request
from movie_ros.recording.corrections import corrections_of
from movie_ros.recording.dataset_corrections import EpisodeView
from movie_ros.recording.dataset_footage import dataset_clips
from movie_ros.recording.lerobot_dataset import Dataset, DatasetEpisode, camera_name
from movie_ros.view.corrector import Corrector

ENCODERS = {"av1": "libsvtav1", "h264": "libx264", "hevc": "libx265"}
# LeRobot reads single frames at random, so it keeps key frames close. Its own CRF of 30 would blur a second time.
ENCODING = {"g": "2", "crf": "20"}
Pictures = Iterator[tuple[DatasetEpisode, int, Frame]]  # each with its number in its episode


def require_room_for_copy(dataset: Dataset, copy: Path) -> None:
    if absolute_path(copy).is_relative_to(absolute_path(dataset.root)):
        raise ConfigError(f"{copy} is inside the dataset, which is never changed. Name a new folder beside it.")
    if copy.exists() and not (copy.is_dir() and not any(copy.iterdir())):
        raise ConfigError(f"{copy} already exists. Name a new folder for the copy.")


def write_corrected_copy(
    dataset: Dataset, folders: Mapping[str, Path], views: Sequence[EpisodeView], copy: Path, show: Show
) -> None:
    """It appears whole, or not at all. A file with no moved episode keeps its bytes."""
    import av

    partial = partial_path(absolute_path(copy))
    os.environ.setdefault("SVT_LOG", "1")  # or the AV1 encoder prints its settings for each file
    try:
        _copy_files(dataset.root, partial)
        for key, folder in folders.items():
            moved = {view.episode for view in views if (view.camera, view.verdict) == (camera_name(key), "moved")}
            files = sorted({dataset.picture_file(one, key) for one in dataset.episodes if one.index in moved})
            for done, file in enumerate(files, 1):
                write = _write_video if dataset.is_video(key) else _write_table
                write(
                    dataset, key, _pictures(dataset, key, file, folder, moved), partial / file.relative_to(dataset.root)
                )
                show(f"copying {camera_name(key)}", done / len(files), "")
        partial.replace(absolute_path(copy))
    except (OSError, av.FFmpegError) as error:
        raise ConfigError(
            f"Cannot write {copy} ({headline(error)}). Free some space, or choose another path."
        ) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy_files(root: Path, copy: Path) -> None:
    """Without links or permissions: a hub's cache is of read-only links, and the copy must be writable."""
    for folder, inner, names in os.walk(root, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith(".")]  # git's and the hub's own
        target = copy / Path(folder).relative_to(root)
        target.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(Path(folder, name), target / name)


def _pictures(dataset: Dataset, key: str, file: Path, reference: Path, moved: set[int]) -> Pictures:
    with closing(Corrector(reference)) as corrector:
        clips = dataset_clips(dataset, key, Request.for_reference(corrector.reference, None, tell_user))
        inside = [
            pair for pair in zip(dataset.episodes, clips, strict=True) if dataset.picture_file(pair[0], key) == file
        ]
        if dataset.is_video(key):
            inside.sort(key=lambda pair: dataset.first_frame(pair[0], key))
        for episode, clip in inside:
            if episode.index in moved:
                yield from ((episode, shot.number, fixed.frame) for shot, fixed in corrections_of([clip], corrector))
            elif dataset.is_video(key):
                yield from ((episode, shot.number, shot.picture) for shot in clip.shots(None))


def _write_video(dataset: Dataset, key: str, pictures: Pictures, file: Path) -> None:
    """With the codec and the times of the video that it replaces."""
    import av

    with av.open(file, format="mp4") as original:
        source = original.streams.video[0].codec_context
        codec = source.codec.canonical_name
        layout: dict[str, Any] = {"width": source.width, "height": source.height, "pix_fmt": source.pix_fmt}
    if codec not in ENCODERS:
        raise ConfigError(f"The videos of {key} are in {codec}, and a copy can be in {', '.join(ENCODERS)}.")
    rate_hz = Fraction(dataset.fps).limit_denominator(1001)
    with av.open(file, "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream: Any = container.add_stream(ENCODERS[codec], rate_hz, ENCODING, **layout)
        for episode, number, picture in pictures:
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = dataset.first_frame(episode, key) + number
            frame.time_base = 1 / rate_hz
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_table(dataset: Dataset, key: str, pictures: Pictures, file: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    table = parquet.read_table(file)
    places = zip(table["episode_index"].to_pylist(), table["frame_index"].to_pylist(), strict=True)
    cells = dict(zip(places, table[key].to_pylist(), strict=True))
    for episode, number, picture in pictures:
        content = io.BytesIO()
        Image.fromarray(picture).save(content, "png")
        cells[episode.index, number]["bytes"] = content.getvalue()
    field = table.schema.field(key)
    column = pyarrow.array(list(cells.values()), field.type)
    parquet.write_table(table.set_column(table.schema.get_field_index(key), field, column), file)
