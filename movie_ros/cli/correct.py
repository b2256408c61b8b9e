"""`movie-ros correct`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import FOOTAGE_HELP, BagDepthTopic, BagTopic, ReferenceFolder, progress_display
from movie_ros.core.errors import ConfigError, tell_user
from movie_ros.core.files import claimed, locked, write_together
from movie_ros.core.paths import absolute_path, user_path


def correct(
    footage: Annotated[list[Path], typer.Argument(help=FOOTAGE_HELP)],
    reference: ReferenceFolder,
    out: Annotated[Path, typer.Option(help="A JSON file for each frame's state, shift, homography and pose.")],
    video: Annotated[Path | None, typer.Option(help="An MP4 file for the corrected frames.")] = None,
    topic: BagTopic = None,
    depth_topic: BagDepthTopic = None,
    copy: Annotated[Path | None, typer.Option(help="A new folder for a corrected copy of a LeRobot dataset.")] = None,
) -> None:
    """Find where the camera was in each frame of recorded footage, and put the training view back."""
    from movie_ros.recording.clips import Request
    from movie_ros.recording.corrections import correct_footage
    from movie_ros.recording.footage import open_footage
    from movie_ros.recording.lerobot_dataset import is_dataset
    from movie_ros.view.corrector import Corrector
    from movie_ros.view.reference import reference_files

    if len(footage) == 1 and is_dataset(user_path(footage[0])) and not video:
        _correct_dataset(user_path(footage[0]), user_path(reference), user_path(out), topic, copy and user_path(copy))
        return
    if copy:
        raise ConfigError("--copy goes with one LeRobot dataset, and without --video.")
    corrector = Corrector(reference)
    clips = open_footage(footage, Request.for_reference(corrector.reference, topic, tell_user, depth_topic))
    inputs = [*reference_files(reference), *(file for clip in clips for file in clip.files)]
    with claimed([out, video], [*inputs, *filter(is_dataset, footage)]):
        states = correct_footage(clips, corrector, out, video)
    print(f"Saved {out}: {', '.join(f'{count} {state}' for state, count in states.most_common())}.")


def _correct_dataset(root: Path, reference: Path, out: Path, camera: str | None, copy: Path | None) -> None:
    from movie_ros.recording.dataset_copies import require_room_for_copy, write_corrected_copy
    from movie_ros.recording.dataset_corrections import plot_of, references_for, summary_lines, survey_dataset
    from movie_ros.recording.lerobot_dataset import Dataset
    from movie_ros.view.reference import reference_files

    dataset = Dataset(root)
    folders = references_for(dataset, reference, camera)
    plot = out.with_suffix(".png")
    for kept in filter(None, (root, copy)):
        if absolute_path(out).is_relative_to(absolute_path(kept)):
            raise ConfigError(f"{out} is inside the dataset {kept}. Name a file outside it.")
    if copy:
        require_room_for_copy(dataset, copy)
    inputs = [reference, *(file for folder in folders.values() for file in reference_files(folder))]
    with (
        claimed([out, plot], inputs),
        locked(absolute_path(copy)) if copy else nullcontext(),
        progress_display() as show,
    ):
        views, report = survey_dataset(dataset, folders, show)
        write_together({plot: plot_of(views), out: report})
        if copy:
            write_corrected_copy(dataset, folders, views, copy, show)
    print(*summary_lines(views), sep="\n")
    print(f"Saved {out} and {plot}." + (f" The corrected copy is {copy}." if copy else ""))
