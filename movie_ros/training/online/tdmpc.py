"""TD-MPC's update, which MoDem shares."""

import torch
from torch import Tensor, nn

from movie_ros.model.config import ModelConfig
from movie_ros.training.online.agent import Agent, latents_of
from movie_ros.training.online.replay import Slices

CONSISTENCY_WEIGHT = 2.0
REWARD_WEIGHT = 0.5
VALUE_WEIGHT = 0.1
MAX_LOSS = 1e4  # as published
POLICY_STD = 0.05
RARE_REWARD_TARGET_RATE = 0.04  # a far-off reward has many steps to travel back
SATURATED_FROM = 2.0  # before the policy's tanh


def target_shares(horizon: int, batch: int, *, thinned: bool) -> Tensor:
    """(horizon, batch): for how many slices each step of each slice stands in the losses that need its frame.

    Encoding those frames is most of an update's work, and each step counts half as much as the one before. Thinning
    takes every second slice at the second step, every fourth at the third, and so on. The expected loss stays the same.
    """
    strides = 2 ** torch.arange(horizon)[:, None] if thinned else torch.ones(horizon, 1)
    taken = torch.arange(batch) % strides == 0
    return taken / taken.float().mean(1, keepdim=True)


def _noisy_actions(drives: Tensor) -> Tensor:
    """From the policy head's output. The clamp to [-1, 1] lets gradients through."""
    noisy = drives.tanh() + (POLICY_STD * torch.randn_like(drives)).clamp(-0.3, 0.3)
    return noisy + (noisy.clamp(-1, 1) - noisy).detach()


class TdMpcAgent(Agent):
    max_gradient_norm = 10.0

    def __init__(self, config: ModelConfig, rate: float, *, thinned: bool = False, rare_reward: bool = False) -> None:
        super().__init__(config, rate)
        self._thinned = thinned
        self._rare_reward = rare_reward
        if rare_reward:
            self.target_rate = RARE_REWARD_TARGET_RATE

    def update(self, slices: Slices) -> tuple[dict[str, float], Tensor]:
        world = self.model.world
        decay = self.decay[:-1]
        shares = target_shares(*slices.rewards.shape, thinned=self._thinned).to(decay.device)
        taken = shares > 0
        aims, returns = self._targets(slices, taken)
        latents = self.online.rollout(self.online.first_latents(slices), slices.actions)
        surprises = world.values(latents[:-1], slices.actions) - returns
        errors = {
            "consistency": shares * (latents[1:] - aims).square().mean(-1),
            "reward": (world.reward(latents[:-1], slices.actions) - slices.rewards).square(),
            "value": shares * surprises.square().sum(0),
        }
        consistency, reward, value = ((decay * error).sum(0).clamp(max=MAX_LOSS) for error in errors.values())
        total = CONSISTENCY_WEIGHT * consistency + REWARD_WEIGHT * reward + VALUE_WEIGHT * value
        self._descend(self.optimisers["model"], (slices.weights * total).mean() / len(decay))

        latents = latents.detach()
        losses = {name: error.detach().mean() for name, error in errors.items()}
        losses["policy"] = self._descend(self.optimisers["policy"], self._policy_loss(latents))
        losses["latent_spread"] = latents[0].std(0).mean()
        self.updates += 1
        if self.updates % 2 == 0:
            self._follow()
        counted = decay * taken
        priorities = (counted * surprises.detach().abs().sum(0)).sum(0) * decay.sum() / counted.sum(0)
        return self.read(losses), priorities.clamp(max=MAX_LOSS).cpu() + 1e-6

    def _policy_loss(self, latents: Tensor) -> Tensor:
        drives = self.model.world.policy_head(latents)
        gains = self.model.world.value(latents, _noisy_actions(drives))
        if self._rare_reward:  # else the policy saturates on noise before the values say anything, and stays so
            gains = gains - (drives.abs() - SATURATED_FROM).relu().square().sum(-1)
        return -(self.decay * gains).mean(1).sum()

    @torch.no_grad()
    def _targets(self, slices: Slices, taken: Tensor) -> tuple[Tensor, Tensor]:
        """The latents that a rollout aims at and the TD targets, by time and slice. They hold only where `taken`."""
        # Consistency aims at the target encoder's latents, and the TD target starts from the online one's.
        some_aims, seen = latents_of(slices.stacks[1:][taken], slices.states[1:][taken], self.target, self.online)
        aims = some_aims.new_zeros(*taken.shape, some_aims.shape[-1])
        aims[taken] = some_aims
        next_values = torch.zeros_like(slices.rewards)
        next_values[taken] = self.target.world.value(seen, _noisy_actions(self.model.world.policy_head(seen)))
        return aims, slices.rewards + self.discount * slices.continues * next_values

    def clone(self, slices: Slices, optimiser: torch.optim.Optimizer) -> float:
        """MoDem's first phase: the encoder and the policy head copy the demonstrations."""
        latents = self.online(slices.stacks[:1], slices.states[:1])
        actions = slices.actions[:1]
        misses = self.model.world.policy(latents, torch.zeros_like(actions), 0.0) - actions
        return self.read({"loss": self._descend(optimiser, misses.square().mean())})["loss"]

    @staticmethod
    def _initialise(layer: nn.Module) -> None:
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.orthogonal_(layer.weight, 1.0 if isinstance(layer, nn.Linear) else 2**0.5)
            nn.init.zeros_(layer.get_parameter("bias"))
