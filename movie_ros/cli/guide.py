"""`movie-ros guide`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from movie_ros.cli.console import ReferenceFolder
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.files import claimed
from movie_ros.core.paths import user_path


def guide(
    source: Annotated[str, typer.Argument(help="A topic, a device, a URL, a video or a picture.")],
    reference: ReferenceFolder,
    overlay: Annotated[Path | None, typer.Option(help="A PNG file to keep the newest pictures in.")] = None,
    tolerance_px: Annotated[
        float | None, typer.Option(help="In the reference's pixels.", show_default="1% of its width")
    ] = None,
    depth_topic: Annotated[str, typer.Option(help="The aligned depth, for a reference that has depth.")] = "",
    joints_topic: Annotated[str, typer.Option(help="The joint states, for a reference that has the arm.")] = "",
) -> None:
    """Show how a camera has moved and how to put it back, until Ctrl-C or the end of a file.

    It exits with 0 if the camera was last within tolerance, and otherwise with 1.
    """
    if tolerance_px is not None and not 0 < tolerance_px < math.inf:
        raise ConfigError(f"--tolerance-px must be a positive number, not {tolerance_px}.")
    if overlay and overlay.suffix.lower() != ".png":
        raise ConfigError(f"The overlay is saved as PNG: end {overlay} with .png.")
    from movie_ros.camera.settings import SourceSettings
    from movie_ros.cameras import require_used
    from movie_ros.ros.remounting import guide_in_terminal
    from movie_ros.view.corrector import Corrector
    from movie_ros.view.reference import reference_files

    with explained("Bad source"):
        settings = SourceSettings(source=source, depth_topic=depth_topic, joints_topic=joints_topic)
    corrector = Corrector(reference)
    require_used(settings, corrector.reference)
    with claimed([overlay], [user_path(source), *reference_files(reference)]):
        raise typer.Exit(0 if guide_in_terminal(settings, corrector, overlay, tolerance_px) else 1)
