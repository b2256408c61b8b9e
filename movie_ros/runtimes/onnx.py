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
    """Inputs and outputs stay at fixed addresses, which lets a GPU replay the run as one CUDA graph."""

    def __init__(
        self,
        network: nn.Module,
        example: Arrays,
        device: str,
        design: object,
        *,
        live_weights: bool = False,
        precision: str = "fp32",
    ) -> None:
        """`design` is whatever shapes the graph, besides the network's layers and weights.

        With `live_weights` the weights are inputs that share the network's memory on the CPU, so
        changing them in place changes the output. Otherwise they are constants.
        """
        require_onnx(device)
        from onnxruntime import OrtValue

        described = repr((network, design, precision, [array.shape for array in example.values()]))
        key = fingerprint({} if live_weights else tensors_of(network), {"design": described})
        if key not in _GRAPHS:
            if len(_GRAPHS) == MAX_KEPT_GRAPHS:
                _GRAPHS.clear()
            _GRAPHS[key] = traced(network, example, live_weights=live_weights, precision=precision)
        self._session = _session(_GRAPHS[key], device, precision)
        self._binding = self._session.io_binding()

        used = {graph_input.name for graph_input in self._session.get_inputs()}  # the tracer drops the others
        self._inputs = {
            name: OrtValue.ortvalue_from_numpy(array.copy(), device, 0)
            for name, array in example.items()
            if name in used
        }
        self._weights = {
            name: OrtValue.ortvalue_from_numpy(tensor.numpy())
            for name, tensor in network.state_dict().items()
            if name in used
        }
        for name, buffer in (self._inputs | self._weights).items():
            self._binding.bind_ortvalue_input(name, buffer)
        with torch.no_grad():
            shapes = [list(output.shape) for output in network(*map(torch.from_numpy, example.values()))]
        self._outputs = [OrtValue.ortvalue_from_shape_and_type(shape, np.float32, device, 0) for shape in shapes]
        for output, buffer in zip(self._session.get_outputs(), self._outputs, strict=True):
            self._binding.bind_ortvalue_output(output.name, buffer)

    def __call__(self, inputs: Arrays) -> list[NDArray[np.float32]]:
        for name, buffer in self._inputs.items():
            buffer.update_inplace(np.ascontiguousarray(inputs[name]))
        self._session.run_with_iobinding(self._binding)
        return [buffer.numpy().copy() for buffer in self._outputs]


def require_onnx(device: str = "cpu") -> None:
    extra = "gpu" if device == "cuda" else "cpu"
    if not (find_spec("onnxruntime") and find_spec("onnx")):
        raise ConfigError(f"ONNX Runtime is missing: install the [{extra}] extra, or use back end 'torch'.")


def _session(graph: bytes, device: str, precision: str) -> Any:
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail

    provider = PROVIDERS[device]
    advice = "Install the [gpu] extra, or use another back end."
    if provider not in onnxruntime.get_available_providers():
        raise ConfigError(f"This ONNX Runtime was built without {device!r}. {advice}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    on_gpu = {"enable_cuda_graph": "1", "use_tf32": str(int(precision == "tf32"))}
    try:
        session = onnxruntime.InferenceSession(graph, options, [(provider, on_gpu if device == "cuda" else {})])
    except Fail as error:  # as when an operation has no CUDA kernel, which a CUDA graph cannot bear
        raise ConfigError(f"ONNX Runtime refuses this graph on {device!r}: {error} Use another back end.") from None
    # A provider that fails to load is replaced by the CPU without an error.
    if provider not in session.get_providers():
        raise ConfigError(
            f"ONNX Runtime could not load its {device!r} libraries. It borrows torch's, so it must be built for "
            f"CUDA {torch.version.cuda} too. {advice}"
        )
    return session


def traced(
    network: nn.Module,
    example: Arrays,
    *,
    live_weights: bool = False,
    precision: str = "fp32",
    output_names: list[str] | None = None,
) -> bytes:
    arguments = tuple(torch.from_numpy(array) for array in example.values())
    # The tracing exporter is deprecated, but starts a node many seconds sooner than its successor.
    with warnings.catch_warnings(), tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            arguments,
            file.name,
            input_names=list(example),
            output_names=output_names,
            export_params=not live_weights,
            do_constant_folding=not live_weights,
            keep_initializers_as_inputs=live_weights,  # or weights that start out equal are merged
            opset_version=18,
            dynamo=False,
        )
        graph = Path(file.name).read_bytes()
    if precision != "int8":
        return graph
    from movie_ros.runtimes.int8 import with_int8_layers

    return with_int8_layers(graph)
