"""A convolution of stride 2 whose gradient reaches an image quickly."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.model.encoder import ImageEncoder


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
        (images, weight) = ctx.saved_tensors
        padding = ctx.padding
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


class _HalvingConvolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not (input.requires_grad and input.is_cpu):
            return super().forward(input)
        result: Tensor = _Halving.apply(input, self.weight, self.bias, self.padding[0])  # type: ignore[no-untyped-call]
        return result


def with_quick_gradient(convolution: nn.Conv2d) -> nn.Conv2d:
    """An equal square convolution that shares its parameters, or itself if its stride is not 2."""
    if convolution.stride != (2, 2):
        return convolution
    sizes = convolution.in_channels, convolution.out_channels, convolution.kernel_size[0]
    quick = _HalvingConvolution(*sizes, stride=2, padding=int(convolution.padding[0]), device="meta")
    quick.weight = convolution.weight
    quick.bias = convolution.bias
    return quick


def speed_up_image_gradient(encoder: ImageEncoder) -> None:
    """For an encoder that is to pass gradients back to an STN. Its weights and their names stay."""
    encoder.convolutions[0] = with_quick_gradient(cast(nn.Conv2d, encoder.convolutions[0]))
