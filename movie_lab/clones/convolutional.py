"""Behaviour cloning into a small convolutional network, whose only augmentation is a random crop.

python -m movie_lab.clones.convolutional TASK OUT.onnx
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from torch import Tensor, nn

from movie_lab.clones.demonstrations import demonstrations
from movie_lab.clones.exporting import export_policy
from movie_ros.runtimes.threads import one_thread

SIDE_PX = 112
MARGIN_PX = 4  # of the crop, on each side
CROP_PX = SIDE_PX - 2 * MARGIN_PX
CHANNELS = 16, 32, 48, 32
FEATURES = 96
HIDDEN = 256
BATCH = 64
LEARNING_RATE = 2e-3
NOISE_STD = 0.1
USUAL_BUDGET = 150, 4000  # episodes and updates
BUDGETS = {"metaworld-pick-place": (300, 8000), "metaworld-assembly": (200, 8000)}


@dataclass(frozen=True)
class Examples:
    images: Tensor  # (count, side, side, 3), uint8
    states: Tensor
    actions: Tensor


class Clone(nn.Module):
    state_mean: Tensor
    state_std: Tensor

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self.register_buffer("state_mean", examples.states.mean(0))
        self.register_buffer("state_std", examples.states.std(0).clamp(min=0.01))
        layers: list[nn.Module] = []
        for before, after in zip((3, *CHANNELS), CHANNELS, strict=False):
            layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]
        self.encoder = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(FEATURES), nn.LayerNorm(FEATURES))
        self.head = nn.Sequential(
            nn.Linear(FEATURES + examples.states.shape[1], HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, examples.actions.shape[1]),
        )

    def forward(self, image: Tensor, state: Tensor) -> Tensor:
        """`image` is (batch, 3, side, side) in [0, 1]."""
        return self.from_crop(image[..., MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX], state)

    def from_crop(self, crop: Tensor, state: Tensor) -> Tensor:
        features = self.encoder(crop - 0.5)
        action: Tensor = self.head(torch.cat([features, (state - self.state_mean) / self.state_std], 1))
        return action


def examples_of(task: str, episodes: int, seed: int) -> Examples:
    images = []
    states = []
    actions = []
    for episode in demonstrations(task, episodes, NOISE_STD, seed):
        images += [cv2.resize(one, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for one in episode.images[:-1]]
        states += list(episode.robot_states[:-1])
        actions += list(episode.actions)
    return Examples(*(torch.from_numpy(np.stack(rows)) for rows in (images, states, actions)))


def cloned(examples: Examples, updates: int, seed: int) -> Clone:
    torch.manual_seed(seed)
    clone = Clone(examples)
    clone.from_crop(_random_crops(examples.images[:2]), examples.states[:2])  # sizes the lazy layer
    optimiser = torch.optim.AdamW(clone.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(examples.images), (BATCH,))
        with torch.autocast("cpu", torch.bfloat16):
            predicted = clone.from_crop(_random_crops(examples.images[rows]), examples.states[rows])
        loss = nn.functional.l1_loss(predicted.float(), examples.actions[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return clone.eval()


def _random_crops(images: Tensor) -> Tensor:
    corners = torch.randint(2 * MARGIN_PX + 1, (len(images), 2)).tolist()
    crops = [one[top : top + CROP_PX, left : left + CROP_PX] for one, (top, left) in zip(images, corners, strict=True)]
    return torch.stack(crops).permute(0, 3, 1, 2) / 255


def train_clone(task: str, out: Path, seed: int = 0) -> None:
    episodes, updates = BUDGETS.get(task, USUAL_BUDGET)
    with one_thread():
        examples = examples_of(task, episodes, seed)
        export_policy(cloned(examples, updates, seed), SIDE_PX, examples.states.shape[1], out)


if __name__ == "__main__":
    typer.run(train_clone)
