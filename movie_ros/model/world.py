"""What every world model offers: all that follows the image encoder."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from movie_ros.model.config import ModelConfig
from movie_ros.model.layers import mlp


class WorldModel(nn.Module, ABC):
    """Latents are (..., latent_size) and actions (..., action size) in [-1, 1]."""

    dynamics: nn.Sequential
    reward_head: nn.Sequential
    policy_head: nn.Sequential
    value_heads: nn.ModuleList

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        latent = config.backbone.latent_size
        width = config.backbone.state_width
        self.takes_state = config.observation.state_is_input
        if self.takes_state:
            self.state_encoder = mlp(len(config.observation.state), width, latent)
            self.fusion = mlp(latent, width, latent)

    def latent(self, image_features: Tensor, state: Tensor) -> Tensor:
        """(..., latent_size) from the encoder, and (..., channels) of robot state, which only MoDem reads."""
        if not self.takes_state:
            return image_features
        fused: Tensor = self.fusion(image_features + self.state_encoder(state))
        return fused

    def next(self, latent: Tensor, action: Tensor) -> Tensor:
        """The latent one control period later."""
        predicted: Tensor = self.dynamics(torch.cat([latent, action], -1))
        return predicted

    def reward(self, latent: Tensor, action: Tensor) -> Tensor:
        """(...): what that step earns."""
        return self._scalar(self.reward_head(torch.cat([latent, action], -1)))

    def values(self, latent: Tensor, action: Tensor) -> Tensor:
        """(heads, ...): each head's estimate."""
        both = torch.cat([latent, action], -1)
        return torch.stack([self._scalar(head(both)) for head in self.value_heads])

    @abstractmethod
    def value(self, latent: Tensor, action: Tensor) -> Tensor:
        """The one estimate that the planner uses."""

    @abstractmethod
    def policy(self, latent: Tensor, noise: Tensor, std: float) -> Tensor:
        """An action for unit Gaussian `noise`; zero noise gives the policy's mode."""

    @abstractmethod
    def _scalar(self, output: Tensor) -> Tensor: ...
