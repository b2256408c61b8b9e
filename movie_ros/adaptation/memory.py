"""Keeps the newest published weights in a file, so that a restart carries on from them."""

from pathlib import Path

from movie_ros.adaptation.learner import Learner
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.files import require_writable, write_atomically
from movie_ros.model.weights import Packet, read_packet


class Memory:
    def __init__(self, path: Path, learner: Learner) -> None:
        """Resume `learner` from `path` if it exists. A file that does not fit is an error, and is left alone."""
        self._path = path
        self._unsaved: bytes | None = None
        require_writable(path)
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
        packet, written = self._unsaved, False
        if packet and all(one.isfinite().all() for one in Packet.from_bytes(packet).tensors.values()):
            write_atomically(self._path, packet)
            written = True
        self._unsaved = None
        return written
