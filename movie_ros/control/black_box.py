"""Someone else's policy, as an ONNX file or a class. It is only run, and never changed."""

import hashlib
from collections import deque
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from movie_ros.camera.resize import fitted
from movie_ros.core.environment import Frame, Vector
from movie_ros.core.errors import ConfigError, headline
from movie_ros.core.paths import user_path
from movie_ros.core.plugins import is_plugin, load_plugin
from movie_ros.core.specs import ActionSpec, ObservationSpec, Spec

PIXEL_TYPES = "tensor(uint8)", "tensor(float)"
INPUTS = (
    "one uint8 or float32 picture of (1, 3, height, width) or (1, height, width, 3), and may take one float32 state of "
    "(1, channels)"
)


class Policy(Protocol):
    def act(self, image: Frame, state: Vector) -> ArrayLike:
        """One action of (axes,) in [-1, 1], or a chunk of (steps, axes). It may also have `reset()`."""


class BlackBoxSettings(Spec):
    chunk_steps: int | None = Field(default=None, ge=1)  # of each chunk are executed, if not all


class OnnxPolicy:
    def __init__(self, path: Path, observation: ObservationSpec) -> None:
        self._path = path
        self._session = _session(path)
        inputs = self._session.get_inputs()
        images = [one for one in inputs if len(one.shape) == 4 and 3 in one.shape[1::2] and one.type in PIXEL_TYPES]
        self._states = [one for one in inputs if len(one.shape) == 2 and one.type == "tensor(float)"]
        if len(images) != 1 or len(self._states) > 1 or len(images) + len(self._states) < len(inputs):
            found = ", ".join(f"{one.name} {one.type} {one.shape}" for one in inputs)
            raise ConfigError(f"{path} takes {found}. A policy must take {INPUTS}. Wrap any other in a class.")
        for state in self._states:
            if isinstance(state.shape[1], int) and state.shape[1] != len(observation.state):
                sensed = ", ".join(observation.state_names) or "nothing"
                raise ConfigError(f"{path} takes a state of {state.shape[1]} numbers, and the task senses {sensed}.")
        self._image = images[0]
        self._channels_first = self._image.shape[1] == 3
        height, width = self._image.shape[2:] if self._channels_first else self._image.shape[1:3]
        has_size = isinstance(height, int) and isinstance(width, int)
        self._seen = observation.model_copy(update={"height_px": height, "width_px": width} if has_size else {})

    def act(self, image: Frame, state: Vector) -> ArrayLike:
        pixels: Any = fitted(image, self._seen)
        if self._channels_first:
            pixels = pixels.transpose(2, 0, 1)
        if self._image.type == "tensor(float)":
            pixels = pixels.astype(np.float32) / 255
        feed = {self._image.name: pixels[None]} | {one.name: state[None] for one in self._states}
        try:
            return np.asarray(self._session.run(None, feed)[0])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ConfigError(f"{self._path} failed to run ({headline(error)}). It must take {INPUTS}.") from None


class BlackBox:
    """Asks the policy for a chunk of actions, and hands them out one a step."""

    def __init__(self, name: str, observation: ObservationSpec, action: ActionSpec, settings: BlackBoxSettings) -> None:
        """`name` is a file or `module:Class`."""
        self._name = name
        self._action = action
        self._settings = settings
        self._chunk: deque[Vector] = deque()
        self._policy: Policy
        if is_plugin(name):
            self._policy = load_plugin("policy", name)()
            if not hasattr(self._policy, "act"):
                raise ConfigError(f"The policy {name!r} needs a method act(image, state) that returns its actions.")
            identity = name.encode()
        else:
            self._policy = OnnxPolicy(user_path(name), observation)
            identity = user_path(name).read_bytes()
        self.sha256 = hashlib.sha256(identity).hexdigest()

    def reset(self) -> None:
        """Before each episode."""
        self._chunk.clear()
        if hasattr(self._policy, "reset"):
            self._policy.reset()

    def act(self, frame: Frame, state: Vector) -> Vector | None:
        """`None` is a stop: the policy's answer was not finite."""
        if not self._chunk:
            chunk = self._checked(self._policy.act(frame, state))
            if not np.isfinite(chunk).all():
                return None
            self._chunk.extend(chunk[: self._settings.chunk_steps].clip(-1, 1))
        return self._chunk.popleft()

    def _checked(self, answer: ArrayLike) -> Vector:
        axes = self._action.size
        chunk = np.asarray(answer, np.float32)
        if chunk.shape[-1:] != (axes,) or not chunk.size or np.prod(chunk.shape[:-2]) != 1:
            names = ", ".join(axis.name for axis in self._action.axes)
            raise ConfigError(
                f"The policy {self._name} answered with shape {chunk.shape}. It must give ({axes},) or "
                f"(steps, {axes}): {names}."
            )
        return chunk.reshape(-1, axes)


def _session(path: Path) -> Any:
    if not path.is_file():
        raise ConfigError(f"There is no policy at {path}. Name an ONNX file, or a class as module:Class.")
    try:
        import onnxruntime
    except ImportError:
        raise ConfigError("An ONNX policy needs ONNX Runtime: install the [cpu] extra.") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise ConfigError(f"{path} is not an ONNX file that can be run ({headline(error)}).") from None
