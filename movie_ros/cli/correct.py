"""`movie-ros correct`."""

from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import FOOTAGE_HELP, BagDepthTopic, BagTopic, ReferenceFolder
from movie_ros.core.errors import tell_user
from movie_ros.core.files import claimed


def correct(
    footage: Annotated[list[Path], typer.Argument(help=FOOTAGE_HELP)],
    reference: ReferenceFolder,
    out: Annotated[Path, typer.Option(help="A JSON file for each frame's state, shift, homography and pose.")],
    video: Annotated[Path | None, typer.Option(help="An MP4 file for the corrected frames.")] = None,
    topic: BagTopic = None,
    depth_topic: BagDepthTopic = None,
) -> None:
    """Find where the camera was in each frame of recorded footage, and put the training view back."""
    from movie_ros.recording.corrections import correct_footage
    from movie_ros.recording.footage import Request, open_footage
    from movie_ros.view.corrector import Corrector
    from movie_ros.view.reference import reference_files

    corrector = Corrector(reference)
    clips = open_footage(footage, Request.for_reference(corrector.reference, topic, tell_user, depth_topic))
    inputs = [*reference_files(reference), *(file for clip in clips for file in clip.files)]
    with claimed([out, video], inputs):
        states = correct_footage(clips, corrector, out, video)
    print(f"Saved {out}: {', '.join(f'{count} {state}' for state, count in states.most_common())}.")
