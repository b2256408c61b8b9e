"""TD-MPC's update, which MoDem shares."""

import torch
from torch import Tensor, nn

from movie_ros.training.online.agent import Agent
from movie_ros.training.online.replay import Slices

CONSISTENCY_WEIGHT = 2.0
REWARD_WEIGHT = 0.5
VALUE_WEIGHT = 0.1
MAX_LOSS = 1e4  # as published
POLICY_STD = 0.05


class TdMpcAgent(Agent):
    max_gradient_norm = 10.0

    def update(self, slices: Slices) -> tuple[dict[str, float], Tensor]:
        world = self.model.world
        decay = self.decay[:-1]
        with torch.no_grad():
            later = slices.stacks[1:], slices.states[1:]
            # Consistency aims at the target encoder's latents, and the TD target starts from the online one's.
            aims = self.target(*later)
            seen = self.online(*later)
            next_values = self.target.world.value(seen, self._noisy_policy(seen))
            returns = slices.rewards + self.discount * slices.continues * next_values
        latents = self.online.rollout(self.online.first_latents(slices), slices.actions)
        surprises = world.values(latents[:-1], slices.actions) - returns
        errors = {
            "consistency": (latents[1:] - aims).square().mean(-1),
            "reward": (world.reward(latents[:-1], slices.actions) - slices.rewards).square(),
            "value": surprises.square().sum(0),
        }
        consistency, reward, value = ((decay * error).sum(0).clamp(max=MAX_LOSS) for error in errors.values())
        total = CONSISTENCY_WEIGHT * consistency + REWARD_WEIGHT * reward + VALUE_WEIGHT * value
        self._descend(self.optimisers["model"], (slices.weights * total).mean() / len(decay))

        latents = latents.detach()
        gains = self.decay * world.value(latents, self._noisy_policy(latents))
        losses = {name: error.mean().item() for name, error in errors.items()}
        losses["policy"] = self._descend(self.optimisers["policy"], -gains.mean(1).sum())
        self.updates += 1
        if self.updates % 2 == 0:
            self._follow()
        return losses, (decay * surprises.detach().abs().sum(0)).sum(0).clamp(max=MAX_LOSS).cpu() + 1e-6

    def clone(self, slices: Slices, optimiser: torch.optim.Optimizer) -> float:
        """MoDem's first phase: the encoder and the policy head copy the demonstrations."""
        latents = self.online(slices.stacks[:1], slices.states[:1])
        actions = slices.actions[:1]
        misses = self.model.world.policy(latents, torch.zeros_like(actions), 0.0) - actions
        return self._descend(optimiser, misses.square().mean())

    def _noisy_policy(self, latents: Tensor) -> Tensor:
        """The clamp to [-1, 1] lets gradients through."""
        mode = self.model.world.policy_head(latents).tanh()
        noisy: Tensor = mode + (POLICY_STD * torch.randn_like(mode)).clamp(-0.3, 0.3)
        return noisy + (noisy.clamp(-1, 1) - noisy).detach()

    @staticmethod
    def _initialise(layer: nn.Module) -> None:
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.orthogonal_(layer.weight, 1.0 if isinstance(layer, nn.Linear) else 2**0.5)
            nn.init.zeros_(layer.get_parameter("bias"))
