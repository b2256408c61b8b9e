"""What a launch needs to know of a saved adaptation, without torch. Whoever loads it says what is wrong with one."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

MOVED_FROM = 0.04  # in half picture widths. Behind a corrector, learning refines by less.


def base_hash_of(memory: Path) -> str:
    """Of the model that it was saved for. Empty for a file that is missing or damaged."""
    try:
        with safe_open(memory, "numpy") as file:
            return str((file.metadata() or {}).get("base_hash", ""))
    except (OSError, SafetensorError):
        return ""


def undoes_a_move(memory: Path) -> bool:
    """Whether it undoes a camera's move by itself. False for a file that is missing or has no such warp."""
    try:
        with safe_open(memory, "numpy") as file:
            start = file.get_tensor("image_stn.start")
            offsets = file.get_tensor("image_stn.offsets")
        return bool(max(np.abs(start - np.eye(3)).max(), np.abs(offsets).max()) > MOVED_FROM)
    except (OSError, SafetensorError, TypeError, ValueError):
        return False
