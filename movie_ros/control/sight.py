"""Runs the eyes on one frame stack. Both kinds follow weights that are changed in place."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.core.environment import Frame
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.onnx import OnnxSession

# A stack to its features and to its newest image after the STN, both on the CPU.
Sight = Callable[[Frame], tuple[Tensor, Tensor]]


class _Glance(nn.Module):
    def __init__(self, eyes: Eyes) -> None:
        super().__init__()
        self.eyes = eyes

    def forward(self, stack: Tensor) -> tuple[Tensor, Tensor]:
        corrected = self.eyes.corrected(stack[None])
        return self.eyes.encode(corrected)[0], corrected[0, -1]


def torch_sight(eyes: Eyes, device: str) -> Sight:
    glance = _Glance(eyes)

    @torch.inference_mode()
    def look(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = glance(torch.from_numpy(stack).to(device))
        return features.cpu(), image.cpu()

    return look


def onnx_sight(eyes: Eyes, model: Model) -> Sight:
    """On one frame, torch spends most of its time between operations."""
    spec = model.config.observation
    example = {"stack": np.zeros((spec.frame_stack, *spec.frame_shape), np.uint8)}
    session = OnnxSession(_Glance(eyes), example, "cpu", model.config.backbone, live_weights=True)

    def look(stack: Frame) -> tuple[Tensor, Tensor]:
        features, image = map(torch.from_numpy, session({"stack": stack}))
        return features, image

    return look
