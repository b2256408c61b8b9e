"""Traces a network into an ONNX Runtime session."""

import tempfile
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from movie_ros.core.errors import ConfigError
from movie_ros.model.tensors import fingerprint, tensors_of

Arrays = Mapping[str, NDArray[Any]]
PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
# Tracing takes seconds, and a grid asks for the same graphs again and again.
_GRAPHS: dict[str, bytes] = {}
MAX_KEPT_GRAPHS = 8


class OnnxSession:
    def __init__(
        self, network: nn.Module, example: Arrays, device: str, design: object, *, live_weights: bool = False
    ) -> None:
        """`design` is whatever shapes the graph, besides the network's layers and weights.

        With `live_weights` the weights are inputs that share the network's memory, so changing
        them in place changes the output. Otherwise they are constants.
        """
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
        described = repr((network, design, [array.shape for array in example.values()]))
        key = fingerprint({} if live_weights else tensors_of(network), {"design": described})
        if key not in _GRAPHS:
            if len(_GRAPHS) == MAX_KEPT_GRAPHS:
                _GRAPHS.clear()
            _GRAPHS[key] = _traced(network, example, live_weights)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(_GRAPHS[key], options, providers=[provider])
        # A provider that fails to load is replaced by the CPU without an error.
        if provider not in self._session.get_providers():
            raise unusable

        # The tracer drops inputs that it never used.
        used = {graph_input.name for graph_input in self._session.get_inputs()}
        self._input_names = [name for name in example if name in used]
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(tensor.numpy())
            for name, tensor in network.state_dict().items()
            if name in used
        }

    def __call__(self, inputs: Arrays) -> list[NDArray[np.float32]]:
        outputs = self._session.run(None, {name: inputs[name] for name in self._input_names} | self._weights)
        return [np.asarray(output) for output in outputs]


def _traced(network: nn.Module, example: Arrays, live_weights: bool) -> bytes:
    arguments = tuple(torch.from_numpy(array) for array in example.values())
    # The tracing exporter is deprecated, but starts a node many seconds sooner than its successor.
    with warnings.catch_warnings(), tempfile.NamedTemporaryFile(suffix=".onnx") as graph:
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            arguments,
            graph.name,
            input_names=list(example),
            export_params=not live_weights,
            do_constant_folding=not live_weights,
            keep_initializers_as_inputs=live_weights,  # or weights that start out equal are merged
            opset_version=18,
            dynamo=False,
        )
        return Path(graph.name).read_bytes()
