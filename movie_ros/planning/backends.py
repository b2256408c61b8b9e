"""Runs `Mppi` on torch, as a recorded graph or on ONNX Runtime, from and to NumPy arrays."""

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, headline, require_known
from movie_ros.core.names import BACKENDS, DEVICES
from movie_ros.planning.mppi import Mppi
from movie_ros.runtimes.onnx import OnnxSession
from movie_ros.runtimes.quick_elus import with_quick_elus
from movie_ros.runtimes.recorded_graph import RecordedGraph

Inputs = Mapping[str, Vector]
Backend = Callable[[Inputs], list[Vector]]
# Rounding can swap two elites, so a healthy back end agrees only this closely with the CPU.
MEAN_TOLERANCE = 0.1
VALUE_TOLERANCE = 0.05


def resolve_device(device: str, precision: str = "fp32") -> str:
    """Every process that computes calls this first, so it also sets the GPU's precision, which is per process."""
    require_known("device", device, DEVICES)
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        if not torch.cuda.is_available():
            raise ConfigError(
                f"Device 'cuda' was asked for, but torch {torch.__version__} finds no CUDA GPU. Use 'cpu' or 'auto'."
            )
        # Convolutions would use TF32 unasked.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"
    return device


def _on_device(mppi: Mppi, device: str) -> Mppi:
    if mppi.config.precision == "int8":
        raise ConfigError("Precision int8 needs back end 'onnx'.")
    return _placed(mppi, device)


def _placed(mppi: Mppi, device: str) -> Mppi:
    """Itself if it is there, or else a copy: `to` would move the caller's networks."""
    places = {tensor.device.type for tensor in (*mppi.parameters(), *mppi.buffers())}
    return mppi if places == {device} else copy.deepcopy(mppi).to(device)


def _eager(mppi: Mppi, device: str) -> Backend:
    @torch.inference_mode()
    def run(inputs: Inputs) -> list[Vector]:
        outputs = mppi(*(torch.from_numpy(array).to(device) for array in inputs.values()))
        return [output.cpu().numpy() for output in outputs]

    return run


def torch_backend(mppi: Mppi, example: Inputs, device: str) -> Backend:
    return _eager(_on_device(mppi, device), device)


@torch.no_grad()
def graph_backend(mppi: Mppi, example: Inputs, device: str) -> Backend:
    """One upload, one launch and one download for a whole decision."""
    mppi = _on_device(mppi, device)
    shapes = [array.shape for array in example.values()]
    sizes = [array.size for array in example.values()]
    mean_shape = example["mean"].shape

    def packed(inputs: Inputs) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([array.ravel() for array in inputs.values()]))

    def decide(numbers: torch.Tensor) -> list[torch.Tensor]:
        outputs = mppi(*(part.view(shape) for part, shape in zip(numbers.split(sizes), shapes, strict=True)))
        return [torch.cat([output.flatten() for output in outputs])]

    replay = RecordedGraph(decide, [packed(example)], device)
    ends = np.cumsum([mean_shape[1], example["mean"].size, 1])

    def run(inputs: Inputs) -> list[Vector]:
        action, mean, value, std = np.split(replay(packed(inputs))[0].cpu().numpy().copy(), ends)
        return [action, mean.reshape(mean_shape), value.reshape(()), std.reshape(mean_shape)]

    return run


def onnx_backend(mppi: Mppi, example: Inputs, device: str) -> Backend:
    """The whole decision as one graph."""
    mppi = _placed(mppi, "cpu")  # where it is traced
    mppi = with_quick_elus(mppi) if device == "cpu" else mppi
    return OnnxSession(mppi, example, device, (mppi.action, mppi.config), precision=mppi.config.precision)


BACKEND_TYPES = {"torch": torch_backend, "graph": graph_backend, "onnx": onnx_backend}
AUTO_CHOICES = {"cpu": ("onnx", "torch"), "cuda": ("graph", "onnx", "torch")}


@dataclass(frozen=True)
class Choice:
    name: str
    run: Backend
    warning: str | None = None  # of a back end that `auto` left out because it broke or gave wrong results


def choose_backend(mppi: Mppi, example: Inputs, device: str, wanted: str, *, checked: bool = True) -> Choice:
    """Built, warmed and checked. `auto` takes the fastest that works."""
    require_known("back end", wanted, BACKENDS)
    _require_precision(mppi.config.precision, device)
    blank = {name: np.zeros_like(array) for name, array in example.items()}  # so that a frozen input fails the check
    usable: dict[str, Backend] = {}
    refusals = []
    faults = []
    for name in AUTO_CHOICES[device] if wanted == "auto" else [wanted]:
        try:
            backend = BACKEND_TYPES[name](mppi, blank, device)
            backend(blank)
            found = backend(example)
        except ConfigError as error:
            refusals.append(str(error))
            continue
        except Exception as error:  # CUDA, the tracers and ONNX Runtime share no narrower base
            faults.append(f"Back end {name!r} on {device} is not used: it failed with {headline(error)}.")
            continue
        if checked and (device != "cpu" or name == "graph") and (fault := mismatch(found, _on_cpu(mppi, example))):
            faults.append(f"Back end {name!r} on {device} is not used: {fault}.")
        else:
            usable[name] = backend
    if not usable:
        raise ConfigError(" ".join(faults + refusals))
    name = _fastest(usable, example)
    return Choice(name, usable[name], " ".join(faults) or None)


def _on_cpu(mppi: Mppi, inputs: Inputs) -> list[Vector]:
    return _eager(_placed(mppi, "cpu"), "cpu")(inputs)


def mismatch(found: list[Vector], expected: list[Vector]) -> str | None:
    """How two sets of `Mppi`'s outputs differ, if by more than rounding explains."""
    distance = float(np.sqrt(np.square(found[1] - expected[1]).mean()))
    if not distance <= MEAN_TOLERANCE:
        return f"its plan is {distance:.2g} from that of eager torch on the CPU"
    if not np.isclose(found[2], expected[2], VALUE_TOLERANCE, VALUE_TOLERANCE):
        return f"its mean value is {found[2]:.3g} where eager torch on the CPU finds {expected[2]:.3g}"
    return None


def _require_precision(precision: str, device: str) -> None:
    if precision != "fp32" and device != (needed := "cuda" if precision == "tf32" else "cpu"):
        raise ConfigError(f"Precision {precision} needs device {needed!r}, and this is {device!r}. Use fp32.")


def _fastest(backends: Mapping[str, Backend], example: Inputs) -> str:
    """In turns, so that a busy moment hits all."""
    best_s = dict.fromkeys(backends, float("inf"))
    give_up_s = time.perf_counter() + 1
    for _ in range(6 if len(backends) > 1 else 0):
        for name, backend in backends.items():
            started_s = time.perf_counter()
            backend(example)
            best_s[name] = min(best_s[name], time.perf_counter() - started_s)
        if time.perf_counter() > give_up_s:
            break
    return min(best_s, key=best_s.__getitem__)
