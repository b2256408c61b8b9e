"""Runs `Mppi` on torch or ONNX Runtime, from and to NumPy arrays."""

import copy
from collections.abc import Callable, Mapping
from typing import Protocol

import torch

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.names import DEVICES
from movie_ros.model.onnx import OnnxSession
from movie_ros.planning.mppi import Mppi

Inputs = Mapping[str, Vector]


class Backend(Protocol):
    def __call__(self, inputs: Inputs) -> list[Vector]: ...


def resolve_device(device: str) -> str:
    require_known("device", device, DEVICES)
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise ConfigError(
            f"Device 'cuda' was asked for, but torch {torch.__version__} finds no CUDA GPU. Use 'cpu' or 'auto'."
        )
    return device


class TorchBackend:
    def __init__(self, mppi: Mppi, example: Inputs, device: str) -> None:
        # `to` moves a module in place, and the model's own networks stay on the CPU.
        self._mppi, self._device = (mppi if device == "cpu" else copy.deepcopy(mppi).to(device)), device

    @torch.inference_mode()
    def __call__(self, inputs: Inputs) -> list[Vector]:
        outputs = self._mppi(*(torch.from_numpy(array).to(self._device) for array in inputs.values()))
        return [output.cpu().numpy() for output in outputs]


def onnx_backend(mppi: Mppi, example: Inputs, device: str) -> Backend:
    """The whole decision as one graph."""
    return OnnxSession(mppi, example, device, design=(mppi.action, mppi.config))


BACKEND_TYPES: dict[str, Callable[[Mppi, Inputs, str], Backend]] = {"torch": TorchBackend, "onnx": onnx_backend}
