"""Tells, without torch, whether a saved adaptation undoes a camera's move by itself."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

MOVED_FROM = 0.04  # in half picture widths. Behind a corrector, learning refines by less.


def undoes_a_move(memory: Path) -> bool:
    """False for a file that is missing or has no such warp. The adaptation node says what is wrong with one."""
    try:
        with safe_open(memory, "numpy") as file:
            start = file.get_tensor("image_stn.start")
            offsets = file.get_tensor("image_stn.offsets")
        return bool(max(np.abs(start - np.eye(3)).max(), np.abs(offsets).max()) > MOVED_FROM)
    except (OSError, SafetensorError, TypeError, ValueError):
        return False
