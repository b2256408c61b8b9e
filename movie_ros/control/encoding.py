"""Runs the eyes on one frame stack. Every kind follows weights that are changed in place."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.core.environment import Frame
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.stn import HomographyStn
from movie_ros.runtimes.onnx import OnnxSession
from movie_ros.runtimes.recorded_graph import RecordedGraph

# A stack to its features, on the CPU, and to its newest image after the STN.
StackEncoder = Callable[[Frame], tuple[Tensor, Tensor]]


class _EyesOnOneStack(nn.Module):
    def __init__(self, eyes: Eyes, *, recorded: bool) -> None:
        super().__init__()
        self.eyes = eyes
        if isinstance(eyes.image_stn, HomographyStn):
            eyes.image_stn.recorded = recorded

    def forward(self, stack: Tensor) -> tuple[Tensor, Tensor]:
        corrected = self.eyes.corrected(stack[None])
        return self.eyes.encode(corrected)[0], corrected[0, -1]


def blank_stack(model: Model) -> Frame:
    spec = model.config.observation
    return np.zeros((spec.frame_stack, *spec.frame_shape), np.uint8)


def eager_encoder(eyes: Eyes, device: str) -> StackEncoder:
    network = _EyesOnOneStack(eyes, recorded=False)

    @torch.inference_mode()
    def encode(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = network(torch.from_numpy(stack).to(device))
        return features.cpu(), image

    return encode


def graph_encoder(eyes: Eyes, model: Model, device: str) -> StackEncoder:
    replay = RecordedGraph(_EyesOnOneStack(eyes, recorded=True), [torch.from_numpy(blank_stack(model))], device)

    def encode(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = replay(torch.from_numpy(stack))
        return features.cpu(), image

    return encode


def onnx_encoder(eyes: Eyes, model: Model) -> StackEncoder:
    """On one frame, torch spends most of its time between operations."""
    example = {"stack": blank_stack(model)}
    session = OnnxSession(
        _EyesOnOneStack(eyes, recorded=True), example, "cpu", model.config.backbone, live_weights=True
    )

    def encode(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = map(torch.from_numpy, session({"stack": stack}))
        return features, image

    return encode
