"""The episodes as rows of numbers, and the turns of the table that multiply them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from movie_ros.recording.episodes import Episode

MARKING_STEPS = 6  # a person who marks only how an episode ended has seen it solved for at least so long
HELD_OUT_EVERY = 5  # episodes


@dataclass(frozen=True)
class Steps:
    """A row for each frame, episode after episode."""

    features: Tensor  # the encoder's
    states: Tensor
    actions: Tensor  # that follow; an episode's last row repeats the one before
    episodes: Tensor  # their numbers
    left: Tensor  # steps to the episode's end
    to_do: Tensor  # steps until it is solved for good; 0 from then on
    good: Tensor  # whether the episode is worth copying

    @classmethod
    def of(cls, episodes: Sequence[Episode], features: Tensor, good: Tensor) -> "Steps":
        lengths = torch.tensor([len(episode.images) for episode in episodes])
        left = torch.cat([torch.arange(length - 1, -1, -1) for length in lengths.tolist()])
        solved_steps = torch.tensor([_solved_steps(episode) for episode in episodes])
        return cls(
            features,
            torch.from_numpy(np.concatenate([one.robot_states for one in episodes])),
            torch.from_numpy(np.concatenate([np.vstack([one.actions, one.actions[-1:]]) for one in episodes])),
            torch.arange(len(episodes)).repeat_interleave(lengths),
            left,
            (left - solved_steps.repeat_interleave(lengths)).clamp(min=0),
            good.repeat_interleave(lengths),
        )

    @property
    def held_out(self) -> Tensor:
        return self.episodes % HELD_OUT_EVERY == HELD_OUT_EVERY - 1


def _solved_steps(episode: Episode) -> int:
    if episode.success is None or episode.success.all():
        return MARKING_STEPS
    return max(int(np.argmin(episode.success[::-1])), MARKING_STEPS)


def drawn(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,))]


class Turns:
    """A random turn of the table for each row of a batch, and half of the time a mirror. Or else no change at all."""

    def __init__(self, count: int, things: int, *, symmetric: bool) -> None:
        self._places = 1 + things
        angle_rad = 2 * math.pi * torch.rand(count) if symmetric else torch.zeros(count)
        mirror = 1 - 2 * torch.randint(2 if symmetric else 1, (count,))
        cos = angle_rad.cos()
        sin = angle_rad.sin()
        self._matrices = torch.stack([cos, -sin, mirror * sin, mirror * cos], -1).view(count, 2, 2)

    def latents(self, latents: Tensor) -> Tensor:
        return self._turned(latents, self._places)

    def actions(self, actions: Tensor) -> Tensor:
        return self._turned(actions, 1)

    def _turned(self, rows: Tensor, points: int) -> Tensor:
        """(..., count, numbers), of which the first are `points` pairs of x and y."""
        turned = torch.unflatten(rows[..., : 2 * points], -1, (points, 2)) @ self._matrices
        return torch.cat([turned.flatten(-2), rows[..., 2 * points :]], -1)
