"""Refuses work that this machine's memory cannot hold, before any of it is allocated."""

import os

from movie_ros.core.errors import ConfigError


def require_memory(size_bytes: int, cause: str) -> None:
    """`cause` is the setting to lower, as in `frames=900000`."""
    total_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if size_bytes > total_bytes:
        raise ConfigError(
            f"{cause} needs {size_bytes / 2**30:.1f} GiB of memory, and this machine has {total_bytes / 2**30:.1f}. "
            "Lower it."
        )
