"""Footage of any kind as clips of pictures. Each kind is one function in `FORMATS`. Nothing is held in memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from movie_ros.camera.companions import in_metres
from movie_ros.camera.decoding import MAX_PIXELS, require_size
from movie_ros.core.arrays import read_array, read_arrays
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, FrameError, listed
from movie_ros.core.paths import user_path
from movie_ros.recording.bag_companions import BagDepth, joints_in
from movie_ros.recording.bag_pictures import BagCamera
from movie_ros.recording.bags import METADATA_FILE, bag_files
from movie_ros.recording.clips import USUAL_PERIOD_S, Choice, Clip, Request, Shot
from movie_ros.recording.dataset_footage import dataset_clips
from movie_ros.recording.episodes import DESCRIPTION_FILE, describe, episode_files, require_images, unread_entries
from movie_ros.recording.lerobot_dataset import Dataset, is_dataset
from movie_ros.recording.picture_companions import (
    DEPTH_SUFFIXES,
    JOINT_SUFFIXES,
    Place,
    companions,
    place_of,
    read_depth,
)
from movie_ros.view.geometry import Size

VIDEO_SUFFIXES = (
    ".avi",
    ".flv",
    ".gif",
    ".h264",
    ".m4v",
    ".mjpeg",
    ".mjpg",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".ogv",
    ".ts",
    ".webm",
    ".wmv",
)
PICTURE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
SEEK_FROM_FRAMES = 60  # a shorter way is quicker to decode than to seek


def open_footage(paths: Sequence[Path], request: Request) -> list[Clip]:
    """Pictures that are named one by one make one clip."""
    paths = [user_path(path) for path in paths]
    for path in paths:
        if not path.exists():
            raise ConfigError(f"{path} does not exist. Name a video, pictures, a bag, episodes or a LeRobot dataset.")
        if path.is_file() and not path.stat().st_size:
            raise ConfigError(f"{path} is empty. Record or copy it again.")
    pictures = [path for path in paths if path.is_file() and path.suffix.lower() in PICTURE_SUFFIXES]
    clips = [clip for path in paths if path not in pictures for clip in _clips_of(path, request)]
    return clips + ([_picture_clip(pictures, request)] if pictures else [])


def _clips_of(path: Path, request: Request) -> list[Clip]:
    for reader in FORMATS.values():
        if clips := reader(path, request):
            return clips
    videos = sorted(file.name for file in path.glob("[!.]*") if file.suffix.lower() in VIDEO_SUFFIXES)
    if videos:  # they may be of different cameras
        raise ConfigError(f"{path} holds videos, such as {', '.join(videos[:3])}. Name those of one camera themselves.")
    raise ConfigError(
        f"{path} holds no footage. Name videos ({', '.join(VIDEO_SUFFIXES)}), pictures or a folder of them "
        f"({', '.join(PICTURE_SUFFIXES)}), a bag, a folder of episodes, or a LeRobot dataset."
    )


def _dataset(path: Path, request: Request) -> list[Clip]:
    if not is_dataset(path):
        return []
    dataset = Dataset(path, request.episodes)
    return dataset_clips(dataset, dataset.camera_key(request.topic), request)


def _episodes(path: Path, request: Request) -> list[Clip]:
    if path.is_file() and path.suffix.lower() == ".npz":
        return [Clip(partial(_episode_shots, path, request), [path])]
    if not (path / DESCRIPTION_FILE).exists():
        return []
    period_s = describe(path).action.period_s
    for line in unread_entries(path):
        request.note(line)
    clips = [
        Clip(partial(_episode_shots, file, request), [file, path / DESCRIPTION_FILE], period_s)
        for file in episode_files(path)
    ]
    folders = [path, *sorted(folder for folder in path.glob("[!.]*") if folder.is_dir())]
    return clips + [clip for folder in folders for clip in _bag(folder, request)]


def _episode_shots(file: Path, request: Request, choice: Choice) -> Iterator[Shot]:
    images = require_images(file, read_arrays(file, ["images"])["images"])
    wanted = [name for name, asked in (("depths", request.depth), ("joints", request.joints)) if asked]
    beside = read_arrays(file, [], wanted, finite=False)  # depth has NaN where there is none
    for name, array in beside.items():
        if array.shape[:1] != images.shape[:1]:
            raise ConfigError(
                f"{file}: {name} has shape {array.shape}, and needs a row for each of {len(images)} images."
            )
    for number in choice(len(images)) if choice else range(len(images)):
        depth_m = in_metres(beside["depths"][number]) if "depths" in beside else None
        yield Shot(
            images[number].copy(), file, number, depth_m, beside["joints"][number] if "joints" in beside else None
        )


def _bag(path: Path, request: Request) -> list[Clip]:
    if not (files := bag_files(path)):
        return []
    camera = BagCamera(path, request.topic)

    def shots(choice: Choice) -> Iterator[Shot]:
        wanted = set(choice(camera.frames)) if choice else range(camera.frames)
        depth = BagDepth(path, request.depth_topic) if request.depth else None
        joints = joints_in(path) if request.joints else None
        for number, stamp_ns, picture in camera.pictures(wanted):
            yield Shot(picture, path, number, depth.at(stamp_ns) if depth else None, joints and joints.at(stamp_ns))

    return [Clip(shots, [*files, path / METADATA_FILE], camera.period_s or USUAL_PERIOD_S, camera.calibration)]


def _video(path: Path, request: Request) -> list[Clip]:
    if not (path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES):
        return []
    video = _opened(path)
    rate_hz = video.get(cv2.CAP_PROP_FPS)
    video.release()
    return [Clip(partial(_video_shots, path, request), [path], 1 / rate_hz if rate_hz > 0 else USUAL_PERIOD_S)]


def _opened(path: Path) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise ConfigError(f"{path} is not a video that OpenCV can read. It may be damaged, or was never finished.")
    _require_size(path, (round(video.get(cv2.CAP_PROP_FRAME_WIDTH)), round(video.get(cv2.CAP_PROP_FRAME_HEIGHT))))
    return video


def _video_shots(path: Path, request: Request, choice: Choice) -> Iterator[Shot]:
    video = _opened(path)
    stated = frames = round(video.get(cv2.CAP_PROP_FRAME_COUNT))
    if choice and stated <= 0:  # a bare stream does not say, and cannot be sought in
        frames = sum(1 for _ in iter(video.grab, False))
        video = _opened(path)
    position = 0
    for number in choice(frames) if choice else count():
        if stated > 0 and number - position > SEEK_FROM_FRAMES:
            video.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            all(video.grab() for _ in range(number - position))
        succeeded, picture = video.read()
        if not succeeded:
            if not position:
                raise ConfigError(f"{path} has no frame that OpenCV can decode. Convert it to H.264.")
            if number < 0.95 * stated - 1:  # some formats only estimate their length
                request.note(f"{path} states {stated} frames, but frame {number} cannot be read. It may be cut short.")
            break
        position = number + 1
        yield Shot(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8), path, number)
    video.release()


def _picture_folder(path: Path, request: Request) -> list[Clip]:
    """A calibration set often has masks, depth or a second camera beside the pictures, numbered alike."""
    entries = set(path.glob("[!.]*"))
    for beside in _beside(list(entries), request):
        entries -= set(beside.values())
    files = [file for file in entries if file.suffix.lower() in PICTURE_SUFFIXES]
    series: dict[str, list[Path]] = defaultdict(list)
    for file in sorted(files, key=_natural_order):
        series[re.sub(r"\d+(?=\D*$)", "*", file.stem) + file.suffix].append(file)
    numberings = {name: [re.findall(r"\d+", file.stem)[-1:] for file in members] for name, members in series.items()}
    every = list(numberings.values())
    twins = [name for name, numbers in numberings.items() if len(numbers) > 1 and every.count(numbers) > 1]
    coloured = [name for name in twins if _is_coloured(series[name][0])]
    if twins and len(coloured) != 1:
        choices = " or ".join(str(path / name) for name in coloured or twins)
        raise ConfigError(f"{path} holds several series of pictures. Name those of one camera: {choices}.")
    if left_out := [name for name in twins if name not in coloured]:
        request.note(f"Leaving out {', '.join(left_out)} in {path}, which are not colour pictures.")
    kept = [file for name, members in series.items() if name not in left_out for file in members]
    if kept and (others := sorted(entry.name for entry in entries - set(files))):
        request.note(f"Leaving out {listed(others)} in {path}, which are not pictures.")
    return [_picture_clip(kept, request)] if kept else []


def _natural_order(file: Path) -> list[tuple[int, str]]:
    """So that 2.png comes before 10.png."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d*)(\D*)", str(file))]


def _beside(pictures: Sequence[Path], request: Request) -> tuple[dict[Place, Path], dict[Place, Path]]:
    """The files of their depths and of their joints, as far as those are asked for."""
    return (
        companions(pictures, "depth", DEPTH_SUFFIXES) if request.depth else {},
        companions(pictures, "joint", JOINT_SUFFIXES) if request.joints else {},
    )


def _picture_clip(files: Sequence[Path], request: Request) -> Clip:
    files = sorted(files, key=_natural_order)
    depths, joints = _beside(files, request)

    def shots(choice: Choice) -> Iterator[Shot]:
        for number in choice(len(files)) if choice else range(len(files)):
            place = place_of(files[number])
            depth_m = read_depth(depths[place]) if place in depths else None
            positions = read_array(joints[place]) if place in joints else None
            yield Shot(_read_picture(files[number]), files[number], 0, depth_m, positions)

    return Clip(shots, [*files, *depths.values(), *joints.values()])


def _is_coloured(file: Path) -> bool:
    picture = _read_picture(file)
    return bool((picture != picture[..., :1]).any())


def _read_picture(file: Path) -> Frame:
    try:
        with Image.open(file) as header:
            _require_size(file, header.size)
    except Image.DecompressionBombError:
        raise ConfigError(f"{file} has over {MAX_PIXELS:,} pixels. Scale it down.") from None
    except OSError:
        picture = None
    else:
        picture = cv2.imread(str(file))
    if picture is None:
        raise ConfigError(f"{file} is not a picture that can be read. Remove it, or save it again as PNG.")
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)


def _require_size(file: Path, size: Size) -> None:
    try:
        require_size(*size)
    except FrameError as error:
        raise ConfigError(f"{file}: {error}") from None


# The first that finds clips at a path reads it.
FORMATS: dict[str, Callable[[Path, Request], list[Clip]]] = {
    "LeRobot dataset": _dataset,
    "episodes": _episodes,
    "bag": _bag,
    "video": _video,
    "pictures": _picture_folder,
}
