"""Writes a policy as ONNX files that run without torch."""

import json
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from movie_ros.control.encoding import blank_stack
from movie_ros.core.files import write_together
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.weights import EyesCache, Packet
from movie_ros.model.world import WorldModel
from movie_ros.planning.mppi import Mppi, input_shapes
from movie_ros.runtimes.onnx import Arrays, require_onnx, traced
from movie_ros.runtimes.quick_elus import with_quick_elus

FORMAT_VERSION = 1
FILES = ("encoder.onnx", "planner.onnx", "export.json")


class _Encoder(nn.Module):
    def __init__(self, eyes: Eyes, world: WorldModel) -> None:
        super().__init__()
        self.eyes = eyes
        self.world = world

    def forward(self, stack: Tensor, state: Tensor) -> Tensor:
        return self.world.latent(self.eyes(stack[None])[0], state)


def export(model: Model, adaptation: Packet | None, folder: Path) -> None:
    require_onnx()
    config = model.config
    eyes_cache = EyesCache(model)
    eyes = eyes_cache.filled(adaptation) if adaptation else eyes_cache.eyes("none")
    seen: Arrays = {"stack": blank_stack(model), "state": np.zeros(len(config.observation.state), np.float32)}
    shapes = input_shapes(config.backbone.latent_size, config.action, config.planner)
    encoder = traced(_Encoder(eyes, model.world), seen, output_names=["latent"])
    planner = traced(
        Mppi(with_quick_elus(model.world), config.action, config.planner),
        {name: np.zeros(shape, np.float32) for name, shape in shapes.items()},
        precision=config.planner.precision,
        output_names=["action", "final_mean", "mean_value", "final_std"],
    )
    description = {
        "format_version": FORMAT_VERSION,
        "base_hash": eyes_cache.base_hash,
        "stn_layout": eyes.layout,
        "planner_inputs": shapes,
        **config.model_dump(include={"task", "observation", "action", "planner"}),
    }
    contents = encoder, planner, json.dumps(description, indent=1).encode()
    write_together({folder / name: content for name, content in zip(FILES, contents, strict=True)})
