"""`movie-ros reference`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli import upper
from movie_ros.cli.console import FOOTAGE_HELP, TASK_HELP, BagDepthTopic, BagTopic, Seed
from movie_ros.core.errors import ConfigError, require_known, tell_user
from movie_ros.core.files import locked, require_distinct
from movie_ros.core.names import DEPTH_SENSORS, SENSORS
from movie_ros.core.paths import absolute_path, user_path

SENSOR_HELP = (
    "What the corrector is given. rgb: pictures alone. urdf: the joints too. rgbd: depth, and the joints if there is a "
    "URDF. depth: depth without the joints."
)
MOST_SURFACE_HEIGHT_M = 3.0


def reference(
    out: Annotated[Path, typer.Option(help="The reference folder to make.")],
    footage: Annotated[list[Path] | None, typer.Argument(help=FOOTAGE_HELP)] = None,
    task: Annotated[str, typer.Option(help=f"Film a simulated task instead. {TASK_HELP}")] = "",
    sensor: Annotated[str, typer.Option(help=SENSOR_HELP)] = "rgb",
    lens: Annotated[Path | None, typer.Option(help="The camera's calibration, for degrees and for 3D.")] = None,
    vertical_fov_deg: Annotated[float | None, typer.Option(help="Instead of --lens, from the data sheet.")] = None,
    urdf: Annotated[Path | None, typer.Option(help="The arm's URDF, with its tool.")] = None,
    camera_pose: Annotated[
        Path | None, typer.Option(help="A hand-eye calibration, to start from.", show_default="found from the arm")
    ] = None,
    surface_height_m: Annotated[float, typer.Option(help="Of the work surface above the URDF's base, for urdf.")] = 0.0,
    topic: BagTopic = None,
    depth_topic: BagDepthTopic = None,
    seed: Seed = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a reference that is already there.")] = False,
    episodes: Annotated[str, typer.Option(help="Which of a LeRobot dataset's, as in 0-9,12.", show_default="all")] = "",
) -> None:
    """Save what a fixed camera sees at home, for the corrector to put back."""
    require_known("sensor", sensor, SENSORS)
    if bool(footage) == bool(task):
        raise ConfigError("Name either footage or --task.")
    of_footage = lens, topic, depth_topic, urdf, camera_pose, surface_height_m
    if task and (any(of_footage) or vertical_fov_deg is not None):
        raise ConfigError("The options about the camera and the arm go with footage. A simulated task knows its own.")
    if vertical_fov_deg is not None and (lens or not 1 <= vertical_fov_deg <= 150):
        raise ConfigError("Give either --lens, or --vertical-fov-deg from 1 to 150.")
    if footage:
        _require_fitting(sensor, urdf, camera_pose, surface_height_m, depth_topic)
    from movie_ros.recording.calibration import read_camera_pose
    from movie_ros.recording.clips import Clip, Request
    from movie_ros.recording.dataset_references import save_dataset_references
    from movie_ros.recording.footage import open_footage
    from movie_ros.recording.lerobot_dataset import Dataset, is_dataset
    from movie_ros.recording.references import reference_in_3d, reference_of
    from movie_ros.recording.urdf import read_urdf
    from movie_ros.view.building_3d import Robot
    from movie_ros.view.reference import Reference, reference_files, require_room, save_reference

    pose = read_camera_pose(camera_pose) if camera_pose else None
    robot = Robot(read_urdf(user_path(urdf)), pose, surface_height_m) if urdf else None
    request = Request(topic, tell_user, sensor in DEPTH_SENSORS, bool(urdf), depth_topic, _spans(episodes))
    datasets = list(filter(is_dataset, map(user_path, footage or [])))
    if episodes and not datasets:
        raise ConfigError("--episodes goes with a LeRobot dataset.")
    if any(absolute_path(out).is_relative_to(absolute_path(root)) for root in datasets):
        raise ConfigError(f"{out} is inside the dataset, which is never changed. Name a folder outside it.")

    def make(clips: Sequence[Clip]) -> Reference:
        if sensor == "rgb":
            return reference_of(clips, lens, vertical_fov_deg)
        return reference_in_3d(clips, lens, vertical_fov_deg, robot, request)

    if datasets and len(footage or []) == 1 and not topic:
        dataset = Dataset(datasets[0], request.episodes)
        if len(dataset.cameras) > 1:
            if lens or camera_pose:
                raise ConfigError("A lens and a pose are one camera's. Choose that camera with --camera.")
            with locked(absolute_path(out)):
                print(*save_dataset_references(dataset, request, make, user_path(out), overwrite=overwrite), sep="\n")
            return
    require_room(out, overwrite=overwrite)
    clips = open_footage(footage or [], request)
    require_distinct(reference_files(out), [lens, urdf, camera_pose, *(file for clip in clips for file in clip.files)])
    with locked(absolute_path(out)):
        made = upper.record_reference(task, seed, None, sensor) if task else make(clips)
        save_reference(made, out, overwrite=overwrite)
    print(f"Saved {out}: {made.summary()}")


def _spans(episodes: str) -> list[range]:
    spans = []
    for part in filter(str.strip, episodes.split(",")):
        ends = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        spans.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else range(0))
    if not all(spans):
        raise ConfigError(f"--episodes is {episodes!r}. Give numbers and rising spans, as in 0-9,12.")
    return spans


def _require_fitting(
    sensor: str, urdf: Path | None, camera_pose: Path | None, surface_height_m: float, depth_topic: str | None
) -> None:
    if sensor == "urdf" and not urdf:
        raise ConfigError("--sensor urdf needs --urdf FILE.")
    if urdf and sensor not in ("urdf", "rgbd"):
        raise ConfigError("--urdf goes with --sensor urdf, or with --sensor rgbd for a depth camera.")
    if camera_pose and not urdf:
        raise ConfigError("--camera-pose is in the arm's frame, and goes with --urdf.")
    if depth_topic and sensor not in DEPTH_SENSORS:
        raise ConfigError("--depth-topic goes with --sensor rgbd.")
    if surface_height_m and sensor != "urdf":
        raise ConfigError("--surface-height-m goes with --sensor urdf. Depth shows where the surface is.")
    if not abs(surface_height_m) <= MOST_SURFACE_HEIGHT_M:
        raise ConfigError(f"--surface-height-m must be within {MOST_SURFACE_HEIGHT_M:g} m of the base. Give metres.")
