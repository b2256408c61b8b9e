"""TD-MPC's augmentation, and coloured light."""

from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor

TINTED_SHARE = 0.6


def randomly_shifted(stacks: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Slides each stack by up to a 21st of its side, edge repeated.

    Args:
        stacks: uint8 (batch, stack, height, width, 3).

    Returns:
        (batch, stack, 3, height, width) in [0, 1]. In memory a pixel's channels of the whole stack lie together, as the
        encoder's first convolution wants them: torch takes longer to reorder them than to convolve them.
    """
    pad = min(stacks.shape[2:4]) // 21
    corners = torch.randint(2 * pad + 1, (len(stacks), 2), device=stacks.device)
    crop = _cropped_in_turn if stacks.is_cpu else _cropped_at_once
    return as_stacks(crop(stacks, pad, corners), dtype)


def _cropped_in_turn(stacks: Tensor, pad: int, corners: Tensor) -> Tensor:
    count, size, height, width, _ = stacks.shape
    shifted = np.empty((count, height, width, 3 * size), np.uint8)
    for stack, crop, (top, left) in zip(stacks.numpy(), shifted, corners.tolist(), strict=True):
        padded = cv2.copyMakeBorder(cv2.merge(list(stack)), pad, pad, pad, pad, cv2.BORDER_REPLICATE)
        crop[:] = padded[top : top + height, left : left + width]
    return torch.from_numpy(shifted)


def _cropped_at_once(stacks: Tensor, pad: int, corners: Tensor) -> Tensor:
    """The same, and without leaving the GPU."""
    count, _, height, width, _ = stacks.shape
    counted = partial(torch.arange, device=stacks.device)
    rows = (corners[:, :1] - pad + counted(height)).clamp(0, height - 1)
    columns = (corners[:, 1:] - pad + counted(width)).clamp(0, width - 1)
    return stacks.movedim(1, 3)[counted(count)[:, None, None], rows[:, :, None], columns[:, None]].flatten(3)


def tinted(images: Tensor, std: float) -> Tensor:
    """(batch, ..., 3, height, width) in [0, 1]. Some keep their colours, so that the training view stays familiar."""
    if not std:
        return images
    each = len(images), *[1] * (images.ndim - 4)
    log_gains = std * torch.randn(*each, 3, 1, 1) * (torch.rand(*each, 1, 1, 1) < TINTED_SHARE)
    return (images * log_gains.exp()).clamp_(0, 1)


def as_stacks(merged: Tensor, dtype: torch.dtype) -> Tensor:
    """uint8 (batch, height, width, 3 * stack) to (batch, stack, 3, height, width) in [0, 1], not reordered."""
    return torch.unflatten(_scaled(merged, dtype).movedim(-1, 1), 1, (-1, 3))


def _scaled(images: Tensor, dtype: torch.dtype) -> Tensor:
    """uint8 to [0, 1]. On a CPU, torch takes four times as long to make bfloat16 as a table of the 256 levels does."""
    if not (images.is_cpu and dtype == torch.bfloat16):
        return images.to(dtype).div_(255)
    levels = torch.arange(256).to(dtype).div_(255)
    bits = cv2.LUT(images.flatten(1).numpy(), levels.view(torch.int16).numpy())  # OpenCV has no bfloat16
    return torch.from_numpy(bits).view(dtype).view(images.shape)
