"""A world model whose latent is plain to read: where the tool is, and where the things are that it works on.

The encoder's first keypoints follow the things. A homography for each carries it into the arm's base frame. The heads
then see things from the tool, so what is learned in one spot holds in all.
"""

from itertools import combinations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.model.config import ModelConfig
from movie_ros.model.layers import mlp, zeroed
from movie_ros.model.world import WorldModel

UNIT_M = 0.15  # of the latent's places
NEAR = 0.2  # in that unit: a bearing fades out within this distance, where a small error would swing it round
STEP = 0.1  # about the most that anything moves in one period


class Tabletop(WorldModel):
    """A latent is the tool's x and y, each thing's, the rest of the robot's state, and zeros to fill it."""

    state_mean: Tensor
    state_scale: Tensor
    lowest: Tensor  # of each number of the latent, as far as the episodes show
    highest: Tensor
    changing: Tensor  # 1 for each number that the learned dynamics may change
    placed: Tensor  # 1 if it matters where on the table the work is, and 0 if only how things lie to each other
    drive: Tensor  # what each axis does to the latent in one period
    spans: Tensor  # from the places to the differences between them

    def __init__(self, config: ModelConfig) -> None:
        nn.Module.__init__(self)
        backbone = config.backbone
        self.takes_state = True
        self.things = backbone.things
        states = len(config.observation.state)
        actions = config.action.size
        self.size = 2 * self.things + states
        self._padding = backbone.latent_size - self.size
        self.homographies = nn.Parameter(torch.eye(3).repeat(self.things, 1, 1))
        for name, size in {"state_mean": states, "lowest": self.size, "highest": self.size}.items():
            self.register_buffer(name, torch.zeros(size))
        for name, size in {"state_scale": states, "changing": self.size, "placed": 1}.items():
            self.register_buffer(name, torch.ones(size))
        self.register_buffer("drive", torch.zeros(actions, self.size))
        places = torch.eye(1 + self.things)
        spans = torch.stack([second - first for first, second in combinations(places, 2)], 1)
        self.register_buffer("spans", torch.kron(spans, torch.eye(2)), persistent=False)

        features = 2 * self.spans.shape[1] + states
        hidden = backbone.width, backbone.width
        self.dynamics = mlp(features + actions, *hidden, self.size, activation="relu")
        zeroed(self.dynamics[-1])  # type: ignore[arg-type]
        self.policy_head = mlp(features, *hidden, actions, activation="relu")
        self.value_heads = nn.ModuleList(
            mlp(features, *hidden, 1, activation="relu") for _ in range(backbone.value_heads)
        )

    def latent(self, image_features: Tensor, state: Tensor) -> Tensor:
        pixels = image_features[..., : 2 * self.things].reshape(*state.shape[:-1], self.things, 1, 2)
        mapped = (self.homographies[..., :2] * pixels).sum(-1) + self.homographies[..., 2]
        places = (mapped[..., :2] / mapped[..., 2:].clamp(min=0.2)).flatten(-2)
        robot = (state - self.state_mean) / self.state_scale
        return F.pad(torch.cat([robot[..., :2], places, robot[..., 2:]], -1), (0, self._padding))

    def features(self, latent: Tensor) -> Tensor:
        planar = 2 + 2 * self.things
        spans = latent[..., :planar] @ self.spans
        pairs = spans.reshape(*spans.shape[:-1], -1, 2)
        bearings = pairs / ((pairs * pairs).sum(-1, keepdim=True) + NEAR**2).sqrt()
        return torch.cat(
            [spans, bearings.flatten(-2), self.placed * latent[..., :2], latent[..., planar : self.size]], -1
        )

    def change(self, latent: Tensor, action: Tensor) -> Tensor:
        """(..., size), in one period, with no regard to the workspace."""
        learned: Tensor = self.dynamics(torch.cat([self.features(latent), action], -1))
        return action @ self.drive + STEP * self.changing * learned

    def next(self, latent: Tensor, action: Tensor) -> Tensor:
        moved = latent[..., : self.size] + self.change(latent, action)
        return F.pad(torch.minimum(torch.maximum(moved, self.lowest), self.highest), (0, self._padding))

    def reward(self, latent: Tensor, action: Tensor) -> Tensor:
        """No step earns more than another: all that counts is how near to done it leaves the job."""
        return torch.zeros_like(action[..., 0])

    def values(self, latent: Tensor, action: Tensor) -> Tensor:
        features = self.features(latent)
        return torch.stack([self._scalar(head(features)) for head in self.value_heads])

    def value(self, latent: Tensor, action: Tensor) -> Tensor:
        return self.values(latent, action).amin(0)

    def policy(self, latent: Tensor, noise: Tensor, std: float) -> Tensor:
        return (torch.tanh(self.policy_head(self.features(latent))) + std * noise).clamp(-1, 1)

    def _scalar(self, output: Tensor) -> Tensor:
        return output[..., 0]
