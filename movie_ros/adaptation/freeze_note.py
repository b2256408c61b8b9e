"""Remembers for a launch whether its adaptation is frozen, so that a respawned node comes back the same."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from movie_ros.core.files import write_atomically

RUNNING = b"running"
FROZEN = b"frozen"


class FreezeNote:
    """Each launch has a file of its own, since several may share a `data_dir`."""

    def __init__(self, data_dir: Path, launch_id: str) -> None:
        self._path = data_dir / ".launches" / f"{quote(launch_id, safe='')}.txt"

    def read(self) -> bool | None:
        """Whether adaptation was enabled, or `None` if nobody has switched it in this launch."""
        with suppress(OSError):
            return self._path.read_bytes() == RUNNING
        return None

    def write(self, *, enabled: bool) -> None:
        write_atomically(self._path, RUNNING if enabled else FROZEN)
