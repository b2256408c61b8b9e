"""DAPG's expert policies for the Adroit tasks, from a file that the user supplies."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from movie_ros.core.arrays import read_arrays
from movie_ros.core.environment import Teacher, Vector
from movie_ros.core.errors import ConfigError

NAMES = ("in_shift", "in_scale", "w0", "b0", "w1", "b1", "w2", "b2", "out_scale", "out_shift")


def load_teacher(path: Path, state_size: int, action_size: int) -> Teacher:
    arrays = read_arrays(path, NAMES)
    shapes: dict[str, tuple[int, ...]] = {"in_shift": (state_size,), "in_scale": (state_size,)}
    shapes |= {"out_shift": (action_size,), "out_scale": (action_size,)}
    for layer, (inputs, outputs) in enumerate(
        pairwise([state_size, arrays["b0"].size, arrays["b1"].size, action_size])
    ):
        shapes |= {f"w{layer}": (outputs, inputs), f"b{layer}": (outputs,)}
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ConfigError(
                f"{path}: {name} has shape {arrays[name].shape} where {shape} is needed. Is it for another task?"
            )

    def teacher(state: Vector) -> Vector:
        hidden = (state - arrays["in_shift"]) / (arrays["in_scale"] + 1e-8)
        for layer in "01":
            hidden = np.tanh(arrays["w" + layer] @ hidden + arrays["b" + layer])
        action = (arrays["w2"] @ hidden + arrays["b2"]) * arrays["out_scale"] + arrays["out_shift"]
        return np.asarray(action.clip(-1, 1), np.float32)

    return teacher
