"""A convolution of stride 2 whose gradient reaches an image quickly."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class _Halving(torch.autograd.Function):
    """The CPU's own kernel wastes most of its vector lanes on an image's few channels.

    Taking the four pixels of each 2x2 block as channels makes that gradient an ordinary convolution.
    """

    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, bias: Tensor, padding: int) -> Tensor:
        ctx.save_for_backward(images, weight)
        ctx.padding = padding
        return F.conv2d(images, weight, bias, 2, padding)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (images, weight), padding = ctx.saved_tensors, ctx.padding
        gradient = gradients[0].contiguous(memory_format=torch.channels_last)
        wanted = [False, *ctx.needs_input_grad[1:3]]
        _, to_weight, to_bias = torch.ops.aten.convolution_backward(
            gradient, images, weight, [len(weight)], [2, 2], [padding] * 2, [1, 1], False, [0, 0], 1, wanted
        )
        odd = weight.shape[-1] % 2
        phases = F.pad(weight, (0, odd, 0, odd)).unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
        phases = phases.permute(3, 5, 1, 0, 2, 4).flatten(0, 2).flip(2, 3)
        blocks = F.conv2d(gradient, phases, padding=phases.shape[-1] - 1).permute(0, 2, 3, 1)
        count, rows, columns, _ = blocks.shape
        # As `pixel_shuffle`, which is slow with channels last.
        spread = blocks.unflatten(3, (2, -1)).transpose(2, 3).reshape(count, 2 * rows, 2 * columns, -1).movedim(3, 1)
        below, right = (images.shape[axis] + padding - spread.shape[axis] for axis in (2, 3))
        if padding or below or right:
            spread = F.pad(spread, (-padding, right, -padding, below))
        return spread, to_weight, to_bias, None


def convolved(convolution: nn.Conv2d, images: Tensor) -> Tensor:
    result: Tensor
    if images.requires_grad and images.is_cpu and convolution.stride == (2, 2):
        result = _Halving.apply(images, convolution.weight, convolution.bias, convolution.padding[0])  # type: ignore[no-untyped-call]
    else:
        result = convolution(images)
    return result
