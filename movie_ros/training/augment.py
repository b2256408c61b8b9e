"""TD-MPC's augmentation."""

import torch
from torch import Tensor

from movie_ros.model.layers import to_images


def randomly_shifted(stacks: Tensor) -> Tensor:
    """Slides each uint8 (stack, height, width, 3) by up to a 21st of its side, edge repeated. Returns images."""
    _, _, height, width, _ = stacks.shape
    pad = min(height, width) // 21
    rows, columns = (
        torch.arange(-pad, side + pad, device=stacks.device).clamp(0, side - 1) for side in (height, width)
    )
    padded = stacks.index_select(2, rows).index_select(3, columns)
    corners = torch.randint(2 * pad + 1, (len(stacks), 2)).tolist()
    crops = [one[:, top : top + height, left : left + width] for one, (top, left) in zip(padded, corners, strict=True)]
    return to_images(torch.stack(crops))
