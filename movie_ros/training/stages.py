"""Keeps each finished stage on disk, so that a killed training resumes after it."""

import json
import shutil
import time
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.core.progress import Show
from movie_ros.model.catalog import REFERENCE_FOLDER, VIEW_FILE
from movie_ros.model.folder import Model, replace_model
from movie_ros.model.tensors import tensors_of
from movie_ros.training.curves import Curves
from movie_ros.training.optimise import Progress

Network = TypeVar("Network", bound=nn.Module)
CPU_S = "_cpu_s"
POINTS_PER_CURVE = 50


def _note(measures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in measures.items())


def read_stage(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise ConfigError(f"{path} is damaged ({error}). Delete it, and that work is done again.") from None


class Stages:
    """Each stage is seeded by its name, so a resumed training gives the same model as an unbroken one."""

    def __init__(self, out: Path, seed: int, identity: Mapping[str, object], show: Show, device: str = "cpu") -> None:
        self.folder = out / "unfinished"
        self.seed = seed
        self.device = device
        self._show = show
        self._out = out
        self.cpu_s = 0.0
        marker = self.folder / "training.json"
        content = json.dumps({"seed": seed, **identity}).encode()
        resuming = marker.exists()
        if resuming and marker.read_bytes() != content and any(self.folder.glob("*.safetensors")):
            raise ConfigError(
                f"{self.folder} holds an unfinished training with other settings. Repeat them, or delete it."
            )
        write_atomically(marker, content)
        self._curves = Curves(out, resuming=resuming)
        self._points: dict[str, int] = {}
        self._latest = ""

    def deliver(self, model: Model) -> None:
        """Put it in the output folder, with the view and the reference that were saved in `folder`, and finish."""
        staged = [self.folder / VIEW_FILE, *(self.folder / REFERENCE_FOLDER).glob("*")]
        companions = {self._out / path.relative_to(self.folder): path.read_bytes() for path in staged}
        self._curves.draw()
        replace_model(model, self._out, companions)
        shutil.rmtree(self.folder)

    def begin(self, name: str) -> Progress:
        torch.manual_seed(zlib.crc32(f"{self.seed} {name}".encode()))
        return self.progress(name)

    def progress(self, name: str) -> Progress:
        def report(fraction: float, measures: Mapping[str, float]) -> None:
            self._show(name, fraction, _note(measures) + self._latest)
            if (point := int(fraction * POINTS_PER_CURVE)) > self._points.get(name, 0):
                self._points[name] = point
                self._curves.add(name, point / POINTS_PER_CURVE, measures)

        return report

    def episodes_to_reach(self, mean_return: float) -> int | None:
        """How many training episodes had been run when an evaluation first got there."""
        returns = self._curves.series()["evaluation: return"]
        return min((int(episodes) for episodes, value in returns.items() if value >= mean_return), default=None)

    def evaluated(self, episodes: int, measures: Mapping[str, float]) -> None:
        self._latest = f" (last evaluation: {_note(measures)})"
        self._curves.add("evaluation", episodes, measures)
        self._curves.draw()

    def tensors(self, name: str, make: Callable[[Progress], dict[str, Tensor]]) -> dict[str, Tensor]:
        """What `make` gives, or gave before a kill."""
        path = self.folder / f"{name.replace(' ', '_')}.safetensors"
        if not path.exists():
            started_s = time.process_time()
            made = make(self.begin(name))
            write_atomically(
                path, safetensors.torch.save({**made, CPU_S: torch.tensor(time.process_time() - started_s)})
            )
        tensors = read_stage(path)
        self.cpu_s += tensors.pop(CPU_S).item()
        return tensors

    def network(self, name: str, build: Callable[[], Network], fit: Callable[[Network, Progress], None]) -> Network:
        """`fit` gets the network on the training device. It is returned on the CPU."""

        def make(progress: Progress) -> dict[str, Tensor]:
            fit(network.requires_grad_().to(self.device), progress)
            return tensors_of(network.cpu())

        self.begin(f"{name} weights")
        network = build()
        network.load_state_dict(self.tensors(name, make))
        return network
