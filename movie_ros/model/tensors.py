"""Checks and fingerprints for named tensors, shared by model folders and weights packets."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Copies of its weights and buffers, on the CPU."""
    return {name: tensor.cpu().contiguous().clone() for name, tensor in module.state_dict().items()}


def fingerprint(tensors: Mapping[str, Tensor], fields: Mapping[str, object]) -> str:
    """SHA-256 of `fields`, then of each tensor's name, shape and bytes. Stored files depend on this rule."""
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, list(tensor.shape)]).encode())
        digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def first_misfit(tensors: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> str | None:
    """Why `tensors` cannot replace `expected`, if they cannot."""
    if missing := sorted(expected.keys() - tensors.keys()):
        return f"tensor {missing[0]!r} is missing"
    if unknown := sorted(tensors.keys() - expected.keys()):
        return f"tensor {unknown[0]!r} is not part of the network"
    for name, needed in expected.items():
        tensor = tensors[name]
        if tensor.shape != needed.shape:
            return f"tensor {name!r} has shape {tuple(tensor.shape)} where {tuple(needed.shape)} is needed"
        if tensor.dtype != torch.float32:
            return f"tensor {name!r} is {tensor.dtype} where float32 is needed"
        if not np.isfinite(tensor.numpy()).all():
            return f"tensor {name!r} is not finite"
    return None
