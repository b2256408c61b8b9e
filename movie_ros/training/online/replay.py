"""Whole episodes, sampled as short slices. Frames are kept once and stacked on the way out."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from movie_ros.recording.episodes import Episode

PRIORITY_POWER = 0.6
CORRECTION_POWER = 0.4


@dataclass(frozen=True)
class Slices:
    """Each is (time, batch, ...), except `weights`. `stacks` and `states` have one more time."""

    stacks: Tensor
    states: Tensor
    actions: Tensor
    rewards: Tensor
    continues: Tensor  # 0 from a terminal step on
    weights: Tensor  # (batch,): undo the bias of prioritised sampling

    def joined(self, other: "Slices") -> "Slices":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Slices(*(torch.cat(pair, min(pair[0].ndim - 1, 1)) for pair in pairs))


class ReplayBuffer:
    def __init__(self, horizon: int, frame_stack: int, capacity_steps: int, device: str) -> None:
        self._horizon = horizon
        self._frame_stack = frame_stack
        self._capacity_steps = capacity_steps
        self._device = device
        self.episodes: list[Episode] = []
        self.priorities = torch.zeros(0)  # one per slice; while all are equal, sampling is uniform
        self._first_slices = np.zeros(1, int)  # of each episode, and then the total

    def add(self, episode: Episode) -> None:
        """Past its terminal step an episode stands still with no reward, so a slice may run over that end."""
        count = len(episode.actions) if episode.terminal else max(len(episode.actions) - self._horizon + 1, 0)
        priority = self.priorities.max().item() if len(self.priorities) else 1.0
        self.episodes.append(episode)
        self.priorities = torch.cat([self.priorities, torch.full((count,), priority)])
        self._first_slices = np.append(self._first_slices, len(self.priorities))
        while len(self.priorities) > self._capacity_steps and len(self.episodes) > 1:
            dropped = self._first_slices[1]
            self.priorities = self.priorities[dropped:]
            self._first_slices = self._first_slices[1:] - dropped
            del self.episodes[0]

    def sample(self, count: int) -> tuple[Slices, Tensor]:
        """Also returns where in `priorities` the slices are."""
        chances = self.priorities**PRIORITY_POWER
        index = torch.multinomial(chances, count, replacement=True)
        weights = chances[index] ** -CORRECTION_POWER
        owners = np.searchsorted(self._first_slices, index.numpy(), side="right") - 1
        rows = map(self._slice, owners, index.numpy() - self._first_slices[owners])
        clips, places, *others = zip(*rows, strict=True)
        # Stacks overlap, so each frame goes to the device once and they are made there.
        starts = np.cumsum([0, *map(len, clips[:-1])])
        arrays = np.concatenate(clips), np.stack(places, 1) + starts[:, None], *(np.stack(one, 1) for one in others)
        tensors = *map(torch.from_numpy, arrays), weights / weights.max()
        frames, of_stacks, *columns = (tensor.to(self._device) for tensor in tensors)
        stacks = frames.index_select(0, of_stacks.flatten()).unflatten(0, of_stacks.shape)
        return Slices(stacks, *columns), index

    def _slice(self, owner: int, first: int) -> tuple[np.typing.NDArray[np.generic], ...]:
        """Its frames, the places of each stack's among them, and then the other fields of `Slices`."""
        episode = self.episodes[owner]
        times = first + np.arange(self._horizon + 1)
        last = len(episode.actions)
        seen = np.minimum(times, last)
        acted = np.minimum(times[:-1], last - 1)
        stacked = np.maximum(seen[:, None] + np.arange(1 - self._frame_stack, 1), 0)
        oldest = stacked[0, 0]
        clip = episode.images[oldest : seen[-1] + 1]
        rewards = episode.marked_rewards()[acted] * (times[:-1] < last)
        continues = ((times[1:] < last) | (not episode.terminal)).astype(np.float32)
        return clip, stacked - oldest, episode.robot_states[seen], episode.actions[acted], rewards, continues
