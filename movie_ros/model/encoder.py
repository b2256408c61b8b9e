"""The image encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from movie_ros.core.specs import ObservationSpec
from movie_ros.model.config import BackboneConfig
from movie_ros.model.layers import mlp, pixel_centres

PEAK_RADIUS = 0.25  # of half the picture


class ImageEncoder(nn.Module):
    centres: Tensor

    def __init__(self, backbone: BackboneConfig, observation: ObservationSpec) -> None:
        super().__init__()
        self.config = config = backbone.encoder
        self.feature_shapes = config.feature_shapes(observation)
        inputs = [
            3 if config.frame_head else 3 * observation.frame_stack,
            *(layer.channels for layer in config.convolutions),
        ]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(channels, layer.channels, layer.kernel, layer.stride, layer.padding)
            for channels, layer in zip(inputs, config.convolutions, strict=False)
        )
        self.head = (
            nn.Sequential()
            if config.head is None
            else mlp(config.head_inputs(observation), *config.head, backbone.latent_size)
        )
        self.frame_head = mlp(config.pooled_size(observation), *config.frame_head)
        self.register_buffer("centres", pixel_centres(*self.feature_shapes[-1][1:]), persistent=False)

    def maps(self, stacks: Tensor, feature_stns: Sequence[nn.Module] = ()) -> Tensor:
        """The last convolution's output, for each stack or, with a frame head, for each frame.

        Args:
            stacks: (batch, stack, 3, height, width), RGB in [0, 1], oldest first.
            feature_stns: the first follows the first convolution, and so on.
        """
        features = stacks.flatten(0, 1) if self.config.frame_head else stacks.flatten(1, 2)
        features = features.contiguous(memory_format=torch.channels_last)
        if self.config.pixel_offset:
            features = features - self.config.pixel_offset
        for index, convolution in enumerate(self.convolutions):
            features = convolution(features)
            if self.config.final_relu or index < len(self.convolutions) - 1:
                features = features.relu_()
            if index < len(feature_stns):
                corner = self._read_corner(index) if index == len(feature_stns) - 1 else None
                features = feature_stns[index](features, corner).contiguous(memory_format=torch.channels_last)
        return features

    def pooled(self, maps: Tensor) -> Tensor:
        """(batch, channels, height, width) to (batch, numbers): all of them, or each channel's x and y."""
        if self.config.pooling == "flatten":
            return maps.flatten(1)
        maps = maps.flatten(2)
        if self.config.pooling == "peaks":
            offsets = self.centres - self.centres[maps.argmax(-1)][:, :, None]
            maps = maps.masked_fill((offsets * offsets).sum(-1) > PEAK_RADIUS**2, -1e4)
        return (maps.softmax(-1) @ self.centres).flatten(1)

    def forward(self, stacks: Tensor, feature_stns: Sequence[nn.Module] = ()) -> Tensor:
        """As `maps` takes them, to (batch, latent_size)."""
        read = self.frame_head(self.pooled(self.maps(stacks, feature_stns)))
        features: Tensor = self.head(read.reshape(stacks.shape[0], -1))
        return features

    def _read_corner(self, index: int) -> tuple[int, int]:
        """How many rows and columns of a convolution's output matter. Strides round down, and drop the rest."""
        _, height, width = self.feature_shapes[-1]
        for later in range(len(self.convolutions) - 1, index, -1):
            layer = self.config.convolutions[later]
            height, width = ((side - 1) * layer.stride + layer.kernel for side in (height, width))
            if layer.padding:
                _, height, width = self.feature_shapes[index]
                break
        return height, width
