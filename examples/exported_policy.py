"""Runs what `movie-ros export` wrote, with NumPy and ONNX Runtime alone."""

import json
from collections import deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession


def run(session: InferenceSession, inputs: dict[str, NDArray]) -> list[NDArray]:
    return session.run(None, {one.name: inputs[one.name] for one in session.get_inputs()})


class ExportedPolicy:
    """Make a new one for each episode."""

    def __init__(self, folder: Path, seed: int = 0) -> None:
        self.description = json.loads((folder / "export.json").read_bytes())
        self._encoder, self._planner = (InferenceSession(folder / f"{name}.onnx") for name in ("encoder", "planner"))
        self._frames: deque[NDArray] = deque(maxlen=self.description["observation"]["frame_stack"])
        self._inputs = {name: np.zeros(shape, np.float32) for name, shape in self.description["planner_inputs"].items()}
        self._inputs["std"] += self.description["planner"]["start_std"]
        self._rng = np.random.default_rng(seed)

    def act(self, frame: NDArray, state: NDArray) -> NDArray | None:
        """A uint8 RGB frame and the float32 robot state to an action in [-1, 1]. `None` means stop."""
        inputs = self._inputs
        self._frames.extend([frame] * (1 if self._frames else self._frames.maxlen))
        (inputs["latent"],) = run(self._encoder, {"stack": np.stack(self._frames), "state": state})
        for name in ("sample_noise", "policy_noise", "terminal_noise"):
            inputs[name] = self._rng.standard_normal(inputs[name].shape, np.float32)
        inputs["pick"] = self._rng.random(1, np.float32)
        action, mean, value, _ = run(self._planner, inputs)
        if not (np.isfinite(action).all() and np.isfinite(value)):
            return None
        inputs["mean"] = np.vstack([mean[1:], np.zeros_like(action)])
        inputs["recent_actions"] = np.vstack([inputs["recent_actions"][1:], action])
        return action
