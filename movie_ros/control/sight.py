"""Runs the eyes on one frame stack. Every kind follows weights that are changed in place."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.core.environment import Frame
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.onnx import OnnxSession
from movie_ros.model.replay import Replay
from movie_ros.model.stn import HomographyStn

# A stack to its features, on the CPU, and to its newest image after the STN.
Sight = Callable[[Frame], tuple[Tensor, Tensor]]


class _Glance(nn.Module):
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


def torch_sight(eyes: Eyes, device: str) -> Sight:
    glance = _Glance(eyes, recorded=False)

    @torch.inference_mode()
    def look(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = glance(torch.from_numpy(stack).to(device))
        return features.cpu(), image

    return look


def graph_sight(eyes: Eyes, model: Model, device: str) -> Sight:
    replay = Replay(_Glance(eyes, recorded=True), [torch.from_numpy(blank_stack(model))], device)

    def look(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = replay(torch.from_numpy(stack))
        return features.cpu(), image

    return look


def onnx_sight(eyes: Eyes, model: Model) -> Sight:
    """On one frame, torch spends most of its time between operations."""
    example = {"stack": blank_stack(model)}
    session = OnnxSession(_Glance(eyes, recorded=True), example, "cpu", model.config.backbone, live_weights=True)

    def look(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = map(torch.from_numpy, session({"stack": stack}))
        return features, image

    return look
