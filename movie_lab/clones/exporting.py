"""A policy as the ONNX file that `eval --policy` takes."""

from pathlib import Path

import torch
from torch import nn


def export_policy(policy: nn.Module, side_px: int, state_size: int, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    inputs = torch.zeros(1, 3, side_px, side_px), torch.zeros(1, state_size)
    torch.onnx.export(policy, inputs, out, input_names=["image", "state"], output_names=["action"], dynamo=False)
