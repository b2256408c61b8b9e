"""The parts of PPO that both of our teachers' tunings share.

Their critics read true state while their actors read it with errors, and they start from a given actor's weights.
A library's PPO would need more code than this to do either.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

CLIP = 0.2  # as in the PPO paper


class Steps(NamedTuple):
    """A row for each step."""

    actor_inputs: Tensor
    critic_inputs: Tensor
    actions: Tensor
    log_densities: Tensor  # of those actions, under the actor that took them
    value_targets: Tensor
    advantages: Tensor


def gaussian_log_density(actions: Tensor, means: Tensor, std: float) -> Tensor:
    """(..., action size) to (...), up to a constant."""
    return -0.5 * ((actions - means) / std).square().sum(-1)


def advantages_of(td_errors: Tensor, decay: float, continues: Tensor) -> Tensor:
    """Generalised advantage estimation on (steps, players). `continues` is false where an episode ended."""
    advantages = td_errors.clone()
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += decay * advantages[step + 1] * continues[step]
    return advantages


def improve(
    steps: Steps,
    log_density: Callable[[Tensor, Tensor], Tensor],
    critic: Callable[[Tensor], Tensor],
    optimiser: torch.optim.Optimizer,
    epochs: int,
    batch_size: int,
) -> None:
    """`log_density` takes actor inputs and actions. `critic` gives (batch, 1) values."""
    steps = steps._replace(advantages=(steps.advantages - steps.advantages.mean()) / steps.advantages.std())
    order = torch.cat([torch.randperm(len(steps.actions)) for _ in range(epochs)])
    for rows in order.split(batch_size):
        batch = Steps(*(column[rows] for column in steps))
        ratio = (log_density(batch.actor_inputs, batch.actions) - batch.log_densities).exp()
        gain = torch.minimum(ratio * batch.advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * batch.advantages).mean()
        value_loss = (critic(batch.critic_inputs)[:, 0] - batch.value_targets).square().mean()
        optimiser.zero_grad()
        torch.autograd.backward(value_loss - gain)
        optimiser.step()
