"""What `live` needs from training time. All of it comes from the training view."""

import torch
from torch import Tensor, nn

from movie_ros.model.bare_table import BareTable
from movie_ros.model.config import ModelConfig
from movie_ros.model.homography import project
from movie_ros.model.layers import mlp
from movie_ros.model.localiser import Localiser

# With the localiser's layers, these are part of the model format: model.json does not record them.
START_COUNT = 22
LANDMARK_COUNT = 32


class Preparation(nn.Module):
    starts: Tensor  # homographies of far-away views, for a search to start from
    landmarks: Tensor  # image points spread over the work area
    latent_variance: Tensor
    usual_losses: Tensor  # the dynamics and state terms of `live`'s loss, on the training view
    state_mean: Tensor
    state_std: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        states = len(config.observation.state)
        self.localiser = Localiser()
        # Reads the robot's standardised state from the encoder's output.
        self.probe = mlp(config.backbone.latent_size, 64, states) if states else None
        self.table = BareTable(config) if config.backbone.kind == "tabletop" else None
        self.register_buffer("starts", torch.eye(3).repeat(START_COUNT, 1, 1))
        self.register_buffer("landmarks", torch.zeros(LANDMARK_COUNT, 2))
        self.register_buffer("latent_variance", torch.ones(()))
        self.register_buffer("usual_losses", torch.ones(2))
        self.register_buffer("state_mean", torch.zeros(states))
        self.register_buffer("state_std", torch.ones(states))

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        """(batch,): how far apart two homographies put the work area, in half image widths."""
        return torch.as_tensor((project(first, self.landmarks) - project(second, self.landmarks)).norm(dim=-1).mean(-1))
