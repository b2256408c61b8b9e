"""The results of a run that may never end. Its episodes wait on disk, so memory does not grow with them."""

import tempfile
from pathlib import Path

from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.recording.results import EPISODE_SEPARATOR, EpisodeResult, RunResult, episode_line

# A save rewrites the whole file, so past this many episodes saves grow rarer in proportion.
SAVED_SINGLY_EPISODES = 1000
IN_MEMORY_BYTES = 1 << 18


class RunLog:
    """`result` has everything but the episodes. The file at `out` is the one that `RunResult.save` would write."""

    def __init__(self, result: RunResult, out: Path | None) -> None:
        self._result = result
        self._out = out
        self._spool = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._spooled_bytes = 0
        self._unspooled: list[bytes] = []
        self._total_score = 0.0
        self.episodes = 0

    @property
    def save_due(self) -> bool:
        return self.episodes % (1 + self.episodes // SAVED_SINGLY_EPISODES) == 0

    def add(self, episode: EpisodeResult) -> str:
        """Returns a line of progress."""
        if self._out:
            separator = EPISODE_SEPARATOR if self.episodes else ""
            self._unspooled.append((separator + episode_line(episode)).encode())
        self._total_score += self._result.score_of(episode)
        self.episodes += 1
        return self._result.progress_after(self.episodes - 1, episode, self._total_score / self.episodes)

    def save(self) -> None:
        """After a `ConfigError`, the next save still holds every episode."""
        if self._out:
            score = self._total_score / self.episodes
            write_atomically(self._out, self._result.file_text(self._episode_lines().decode(), score))

    def close(self) -> None:
        self._spool.close()

    def _episode_lines(self) -> bytes:
        try:
            self._spool.seek(self._spooled_bytes)
            self._spool.write(b"".join(self._unspooled))
            self._spool.seek(0)
            lines = self._spool.read()
        except OSError as error:
            raise ConfigError(f"Cannot keep the results in {tempfile.gettempdir()}: {error.strerror}.") from None
        self._spooled_bytes = len(lines)
        self._unspooled.clear()
        return lines
