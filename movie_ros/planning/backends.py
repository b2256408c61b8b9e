"""Runs `Mppi` on torch or ONNX Runtime, from and to NumPy arrays."""

import copy
import tempfile
import warnings
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.names import DEVICES
from movie_ros.model.tensors import fingerprint, tensors_of
from movie_ros.planning.mppi import Mppi

Inputs = Mapping[str, Vector]
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_LAST_EXPORT: dict[str, bytes] = {}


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


class OnnxBackend:
    """The whole decision as one graph."""

    def __init__(self, mppi: Mppi, example: Inputs, device: str) -> None:
        extra = "gpu" if device == "cuda" else "cpu"
        if not (find_spec("onnxruntime") and find_spec("onnx")):
            raise ConfigError(f"Back end 'onnx' needs ONNX Runtime: install the [{extra}] extra, or use 'torch'.")
        import onnxruntime

        provider = PROVIDERS[device]
        unusable = ConfigError(
            f"ONNX Runtime cannot run on {device!r} here: install the [{extra}] extra, or use back end 'torch'."
        )
        if provider not in onnxruntime.get_available_providers():
            raise unusable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(_exported(mppi, example), options, providers=[provider])
        # A provider that fails to load is replaced by the CPU without an error.
        if provider not in self._session.get_providers():
            raise unusable
        self._used_inputs = [graph_input.name for graph_input in self._session.get_inputs()]

    def __call__(self, inputs: Inputs) -> list[Vector]:
        outputs = self._session.run(None, {name: inputs[name] for name in self._used_inputs})
        return [np.asarray(output) for output in outputs]


def _exported(mppi: Mppi, example: Inputs) -> bytes:
    """Tracing takes seconds and a grid asks for the same graph again and again, so the last one is kept."""
    key = fingerprint(tensors_of(mppi), {"design": repr((mppi, mppi.action, mppi.config))})
    if key not in _LAST_EXPORT:
        _LAST_EXPORT.clear()
        _LAST_EXPORT[key] = _traced(mppi, example)
    return _LAST_EXPORT[key]


def _traced(mppi: Mppi, example: Inputs) -> bytes:
    arguments = tuple(torch.from_numpy(array) for array in example.values())
    # The tracing exporter is deprecated, but starts a node many seconds sooner than its successor.
    with warnings.catch_warnings(), tempfile.NamedTemporaryFile(suffix=".onnx") as graph:
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(mppi, arguments, graph.name, input_names=list(example), opset_version=18, dynamo=False)
        return Path(graph.name).read_bytes()


BACKEND_TYPES: dict[str, Callable[[Mppi, Inputs, str], Backend]] = {"torch": TorchBackend, "onnx": OnnxBackend}
