"""Keeps each finished stage on disk, so that a killed training resumes after it."""

import json
import time
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.model.tensors import tensors_of
from movie_ros.training.optimise import Progress

Network = TypeVar("Network", bound=nn.Module)
StageProgress = Callable[[str, float, str], None]  # `Progress`, after the stage's name
CPU_S = "_cpu_s"


class Stages:
    """Each stage is seeded by its name, so a resumed training gives the same model as an unbroken one."""

    def __init__(self, folder: Path, seed: int, identity: Mapping[str, object], progress: StageProgress) -> None:
        self._folder, self._seed, self._progress = folder, seed, progress
        self.cpu_s = 0.0
        marker, content = folder / "training.json", json.dumps({"seed": seed, **identity}).encode()
        if marker.exists() and marker.read_bytes() != content:
            raise ConfigError(f"{folder} holds an unfinished training with other settings. Repeat them, or delete it.")
        write_atomically(marker, content)

    def begin(self, name: str) -> Progress:
        torch.manual_seed(zlib.crc32(f"{self._seed} {name}".encode()))
        return partial(self._progress, name)

    def tensors(self, name: str, make: Callable[[Progress], dict[str, Tensor]]) -> dict[str, Tensor]:
        path = self._folder / f"{name.replace(' ', '_')}.safetensors"
        if not path.exists():
            started_s = time.process_time()
            made = make(self.begin(name))
            write_atomically(
                path, safetensors.torch.save({**made, CPU_S: torch.tensor(time.process_time() - started_s)})
            )
        tensors = safetensors.torch.load(path.read_bytes())
        self.cpu_s += tensors.pop(CPU_S).item()
        return tensors

    def network(self, name: str, build: Callable[[], Network], fit: Callable[[Network, Progress], None]) -> Network:
        def make(progress: Progress) -> dict[str, Tensor]:
            fit(network, progress)
            return tensors_of(network)

        self.begin(f"{name} weights")
        network = build()
        network.load_state_dict(self.tensors(name, make))
        return network
