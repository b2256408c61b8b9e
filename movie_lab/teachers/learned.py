"""Our small policies for DMControl, made by `train` and `polish`. They read two successive scene states."""

from pathlib import Path

import numpy as np

from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import Teacher, Vector

FOLDER = Path(__file__).with_name("dmcontrol")
NAMES = ("w0", "b0", "w1", "b1", "w2", "b2")
STATES_READ = 2
CHANGE_GAIN = 3.0


def features(state: Vector) -> Vector:
    """(..., 2 x scene state): the later state and its change."""
    earlier, later = np.split(state, STATES_READ, -1)
    return np.concatenate([later, np.float32(CHANGE_GAIN) * (later - earlier)], -1)


def load_learned(path: Path) -> Teacher:
    arrays = {name: array.astype(np.float32) for name, array in read_arrays(path, NAMES).items()}

    def teacher(state: Vector) -> Vector:
        """It takes a batch too."""
        hidden = features(state)
        for layer in "01":
            hidden = np.maximum(hidden @ arrays["w" + layer].T + arrays["b" + layer], 0)
        return np.asarray(np.tanh(hidden @ arrays["w2"].T + arrays["b2"]))

    return teacher
