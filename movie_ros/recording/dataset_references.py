"""References for all the cameras of a LeRobot dataset, in one folder, with a cameras file that lists them."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from movie_ros.core import formats
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.recording.clips import Clip, Request
from movie_ros.recording.dataset_footage import dataset_clips
from movie_ros.recording.lerobot_dataset import Dataset
from movie_ros.recording.references import is_on_robot
from movie_ros.view.reference import Reference, require_room, save_reference

CAMERAS_FILE = "cameras.yaml"
HEADING = "# For corrector.launch.py. Change each source to that camera's topic or device.\n"


def folder_name(camera: str) -> str:
    """Fit to name a folder, and to begin a topic."""
    words = re.findall(r"[A-Za-z0-9]+", camera)
    return "_".join(words if words and words[0][0].isalpha() else ["camera", *words])


def save_dataset_references(
    dataset: Dataset, request: Request, make: Callable[[Sequence[Clip]], Reference], out: Path, *, overwrite: bool
) -> list[str]:
    """Returns a line about each camera. Nothing is saved unless each is either fixed or on the robot."""
    names = {camera: folder_name(camera) for camera in dataset.cameras}
    if len(set(names.values())) < len(names):
        raise ConfigError(f"{dataset.root} has cameras with nearly the same name. Make each reference with --camera.")
    if (out / CAMERAS_FILE).exists() and not overwrite:
        raise ConfigError(f"{out} already holds references. Choose another --out, or add --overwrite.")
    for name in names.values():
        require_room(out / name, overwrite=overwrite)

    references: dict[str, Reference | None] = {}
    for camera, key in dataset.cameras.items():
        clips = dataset_clips(dataset, key, request)
        try:
            references[names[camera]] = None if is_on_robot(clips) else make(clips)
        except ConfigError as error:
            raise ConfigError(f"{error} To use only some episodes, add --episodes, as in --episodes 0-9.") from None
    if not any(references.values()):
        raise ConfigError(f"Every camera of {dataset.root} moves with the robot. Such a camera needs no correcting.")

    lines = []
    cameras = {}
    for name, reference in references.items():
        cameras[name] = {"source": f"/{name}/image_raw", **({"reference": name} if reference else {"wrist": True})}
        if reference:
            save_reference(reference, out / name, overwrite=overwrite)
            lines.append(f"Saved {out / name}: {reference.summary()}")
        else:
            lines.append(f"{name} moves with the robot. It is taken as a wrist camera, and passes through.")
    listing = yaml.safe_dump({"format_version": formats.CAMERAS.version, "cameras": cameras}, sort_keys=False)
    write_atomically(out / CAMERAS_FILE, (HEADING + listing).encode())
    return [*lines, f"Saved {out / CAMERAS_FILE}, which lists them."]
