"""Keeps the newest published weights in a file, so that a restart carries on from them."""

import time
from pathlib import Path

from movie_ros.adaptation.learner import Learner
from movie_ros.core.errors import ConfigError, ControlError, WeightsError
from movie_ros.core.files import remove_partials, write_atomically
from movie_ros.model.weights import Packet, read_packet


class Memory:
    def __init__(self, path: Path, learner: Learner) -> None:
        """Resume `learner` from `path` if it exists. A file that does not fit is an error, and is left alone."""
        self._path = path
        self._unsaved: bytes | None = None
        remove_partials(path)
        if not path.exists():
            return
        try:
            learner.resume_from(read_packet(path))
        except (OSError, WeightsError) as error:
            raise ConfigError(f"Cannot resume from {path}: {error} Name another file to start afresh.") from None

    def keep(self, packet: bytes) -> None:
        self._unsaved = packet

    def save(self) -> bool:
        """Whether it wrote anything. Weights that have diverged never replace the file."""
        packet = self._unsaved
        written = False
        if packet and Packet.from_bytes(packet).finite:
            write_atomically(self._path, packet)
            written = True
        self._unsaved = None
        return written


def save_snapshot(content: bytes | None, folder: Path) -> str:
    """A copy that later learning never replaces. Returns what happened."""
    if content is None:
        raise ControlError("There is nothing to save: no weights have been published.")
    packet = Packet.from_bytes(content)
    if not packet.finite:
        raise ControlError("The weights have diverged, and were not saved. Roll back or reset.")
    header = packet.header
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}_{header.run_id[:6]}_v{header.version}.safetensors"
    write_atomically(path, content)
    advice = "To start from it, copy it, and launch with memory:=THE_COPY. Learning rewrites the copy."
    return f"Saved version {header.version} as {path}\n{advice}"
