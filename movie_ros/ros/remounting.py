"""The guide to putting a camera back, in a terminal. Only a topic needs ROS."""

import queue
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import cv2
import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.style import Style
from rich.text import Text

from movie_ros.camera.capture import Capture
from movie_ros.camera.settings import SourceSettings
from movie_ros.core.environment import Frame, Sensed
from movie_ros.core.errors import ConfigError, FrameError, tell_user
from movie_ros.core.files import write_atomically
from movie_ros.core.paths import user_path
from movie_ros.recording.clips import Request
from movie_ros.recording.footage import open_footage
from movie_ros.ros.process import catch_stop_signals
from movie_ros.ros.runner import require_ros
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import at_most, resized, size_of
from movie_ros.view.guide import Guidance, guidance, panels
from movie_ros.view.reference import Reference

SHOWN_EVERY_S = 0.25
PATIENCE_S = 10.0  # for a picture
DRAWN_COLUMNS = 72


def guide_in_terminal(
    settings: SourceSettings, corrector: Corrector, overlay: Path | None, tolerance_px: float | None
) -> bool:
    """Returns whether the camera was within tolerance in the end."""
    console = Console()
    stopping = catch_stop_signals()
    within_tolerance = False
    said = ""
    with ExitStack() as cleanup:
        screen = cleanup.enter_context(Live(console=console, auto_refresh=False)) if console.is_terminal else None
        for frame, correction in _now_and_then(
            _frames(settings, corrector.reference, stopping), corrector, settings.source
        ):
            advice = guidance(correction, corrector.reference, tolerance_px)
            within_tolerance = advice.within_tolerance
            line = _line(correction, advice)
            strip = panels(frame, correction, corrector)
            if overlay:
                write_atomically(overlay, cv2.imencode(".png", strip[..., ::-1])[1].tobytes())
            if screen:
                words = Text(line, "bold green" if within_tolerance else "bold yellow")
                screen.update(Group(_drawn(np.hsplit(strip, 3)[-1], console), words), refresh=True)
            elif line != said:
                print(said := line, flush=True)
            if stopping():
                break
    return within_tolerance


def _now_and_then(frames: Iterator[Sensed], corrector: Corrector, source: str) -> Iterator[tuple[Frame, Correction]]:
    """Every frame is corrected. A few a second are given out, and the last."""
    newest = None
    shown_at_s = -SHOWN_EVERY_S
    for frame in frames:
        try:
            newest = frame.picture, corrector.correct(frame.picture, frame.depth_m, frame.joints)
        except FrameError as error:
            raise ConfigError(f"{source}: {error}") from None
        if time.monotonic() > shown_at_s + SHOWN_EVERY_S:
            yield newest
            newest = None
            shown_at_s = time.monotonic()
    if newest:
        yield newest


def _line(correction: Correction, advice: Guidance) -> str:
    concern = correction.outlook.concern if correction.outlook else None
    remarks = " ".join(filter(None, (advice.advice, concern, correction.warning)))
    if correction.shift_px is None:
        return f"lost. {remarks}"
    return f"{correction.state}, {correction.shift_px:.0f} px away: {advice.turn_text()}. {remarks}"


def _drawn(picture: Frame, console: Console) -> Text:
    """Two pixels to a character: its upper half and its background."""
    width, height = size_of(picture)
    room_px = min(console.width, DRAWN_COLUMNS, 2 * max(console.height - 5, 1) * width // height)
    rows = resized(np.ascontiguousarray(picture), at_most((width, height), max(room_px, 8))).tolist()
    text = Text()
    for upper_row, lower_row in zip(rows[::2], rows[1::2], strict=False):
        for upper, lower in zip(upper_row, lower_row, strict=True):
            text.append("▀", Style(color="rgb({},{},{})".format(*upper), bgcolor="rgb({},{},{})".format(*lower)))
        text.append("\n")
    return text


def _frames(settings: SourceSettings, reference: Reference, stopping: Callable[[], bool]) -> Iterator[Sensed]:
    source = settings.source
    path = user_path(source)
    if settings.kind == "file" or path.is_dir():
        for clip in open_footage([path], Request.for_reference(reference, None, tell_user, settings.depth_topic)):
            yield from (Sensed(shot.picture, shot.depth_m, shot.joints) for shot in clip.shots(None))
        return
    newest: queue.Queue[Callable[[], Sensed]] = queue.Queue(1)

    def keep(decode: Callable[[], Sensed]) -> None:
        with suppress(queue.Empty):
            newest.get_nowait()
        with suppress(queue.Full):
            newest.put_nowait(decode)

    with ExitStack() as cleanup:
        if settings.kind == "topic" or settings.depth_topic or settings.joints_topic:
            require_ros()
            from movie_ros.ros.listening import listening

            why_silent = cleanup.enter_context(listening(settings, keep))
        else:

            def keep_picture(decode: Callable[[], Frame]) -> None:
                keep(lambda: Sensed(decode()))

            capture = cleanup.enter_context(closing(Capture(settings, keep_picture, lambda: None)))

            def why_silent() -> str:
                return capture.problem or "The camera is open but silent."

        heard_at_s = time.monotonic()
        while not stopping():
            with suppress(queue.Empty):
                yield newest.get(timeout=SHOWN_EVERY_S)()
                heard_at_s = time.monotonic()
            if time.monotonic() > heard_at_s + PATIENCE_S:
                raise ConfigError(f"No picture has come from {source} for {PATIENCE_S:.0f} s. {why_silent()}")
