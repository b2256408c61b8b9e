"""The papers' world models, and every kind by name."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from movie_ros.model.config import SIMPLEX_SIZE, ModelConfig
from movie_ros.model.layers import ACTIVATIONS, mlp, zeroed
from movie_ros.model.tabletop import Tabletop
from movie_ros.model.world import WorldModel

VALUE_BINS = 101


class TdMpc(WorldModel):
    """TD-MPC's heads. With robot state as an input it is MoDem."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        latent = config.backbone.latent_size
        width = config.backbone.width
        actions = config.action.size
        activation = config.backbone.activation
        self.dynamics = mlp(latent + actions, width, width, latent, activation=activation)
        self.reward_head = mlp(latent + actions, width, width, activation=activation)
        self.reward_head.extend([ACTIVATIONS[activation](), zeroed(nn.Linear(width, 1))])
        self.policy_head = mlp(latent, width, width, actions, activation=activation)
        self.value_heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(latent + actions, width),
                nn.LayerNorm(width),
                nn.Tanh(),
                nn.Linear(width, width),
                ACTIVATIONS[activation](),
                zeroed(nn.Linear(width, 1)),
            )
            for _ in range(config.backbone.value_heads)
        )

    def value(self, latent: Tensor, action: Tensor) -> Tensor:
        return self.values(latent, action).amin(0)

    def policy(self, latent: Tensor, noise: Tensor, std: float) -> Tensor:
        return (torch.tanh(self.policy_head(latent)) + (std * noise).clamp(-0.3, 0.3)).clamp(-1, 1)

    def _scalar(self, output: Tensor) -> Tensor:
        return output[..., 0]


class SimNorm(nn.Module):
    def forward(self, latent: Tensor) -> Tensor:
        """A softmax over each group of `SIMPLEX_SIZE` numbers of (..., latent_size)."""
        return latent.reshape(*latent.shape[:-1], -1, SIMPLEX_SIZE).softmax(-1).flatten(-2)


class TdMpc2(WorldModel):
    bins: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        latent = config.backbone.latent_size
        width = config.backbone.width
        actions = config.action.size

        def trunk(inputs: int, *last: nn.Module) -> nn.Sequential:
            blocks = ([nn.Linear(size, width), nn.LayerNorm(width), nn.Mish()] for size in (inputs, width))
            return nn.Sequential(*(layer for block in blocks for layer in block), *last)

        self.simplices = SimNorm()
        self.dynamics = trunk(latent + actions, nn.Linear(width, latent), nn.LayerNorm(latent), self.simplices)
        self.reward_head = trunk(latent + actions, zeroed(nn.Linear(width, VALUE_BINS)))
        self.policy_head = trunk(latent, nn.Linear(width, 2 * actions))
        self.value_heads = nn.ModuleList(
            trunk(latent + actions, zeroed(nn.Linear(width, VALUE_BINS))) for _ in range(config.backbone.value_heads)
        )
        self.register_buffer("bins", torch.linspace(-10, 10, VALUE_BINS), persistent=False)

    def latent(self, image_features: Tensor, state: Tensor) -> Tensor:
        return self.simplices.forward(super().latent(image_features, state))

    def value(self, latent: Tensor, action: Tensor) -> Tensor:
        # The expectation of the published estimate, which averages two heads drawn at random.
        return self.values(latent, action).mean(0)

    def policy(self, latent: Tensor, noise: Tensor, std: float) -> Tensor:
        """This policy predicts its own spread, so `std` has no effect."""
        mean, log_std = self.gaussian(latent)
        return torch.tanh(mean + noise * log_std.exp())

    def gaussian(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The policy's mean and log standard deviation, before its tanh."""
        mean, raw_log_std = self.policy_head(latent).chunk(2, -1)
        return mean, 6 * raw_log_std.tanh() - 4

    def _scalar(self, output: Tensor) -> Tensor:
        symlog = (output.softmax(-1) * self.bins).sum(-1)
        return symlog.sign() * (symlog.abs().exp() - 1)


BACKBONES: dict[str, Callable[[ModelConfig], WorldModel]] = {
    "tdmpc": TdMpc,
    "modem": TdMpc,
    "tdmpc2": TdMpc2,
    "tabletop": Tabletop,
}
