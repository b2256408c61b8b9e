"""TD-MPC's augmentation."""

import torch
from torch import Tensor

from movie_ros.model.layers import to_images


def randomly_shifted(stacks: Tensor) -> Tensor:
    """Slides each uint8 (stack, height, width, 3) by up to a 21st of its side, edge repeated. Returns images."""
    _, _, height, width, _ = stacks.shape
    pad = min(height, width) // 21
    for axis in (2, 3):  # many times faster than indexing
        first, last = ([stacks.narrow(axis, edge, 1)] * pad for edge in (0, -1))
        stacks = torch.cat([*first, stacks, *last], axis)
    corners = torch.randint(2 * pad + 1, (len(stacks), 2)).tolist()
    crops = [one[:, top : top + height, left : left + width] for one, (top, left) in zip(stacks, corners, strict=True)]
    return to_images(torch.stack(crops))
