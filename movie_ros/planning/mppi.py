"""One MPPI decision as a pure function of tensors, so that every back end runs the same maths."""

import torch
from torch import Tensor, nn

from movie_ros.core.specs import ActionSpec
from movie_ros.model.backbones import WorldModel
from movie_ros.model.config import PlannerConfig


def input_shapes(latent_size: int, action: ActionSpec, config: PlannerConfig) -> dict[str, tuple[int, ...]]:
    """`Mppi.forward`'s arguments, in order."""
    candidates = config.samples + config.policy_samples
    return {
        "latent": (latent_size,),
        "recent_actions": (max(action.delay_steps, 1), action.size),
        "mean": (config.horizon, action.size),
        "sample_noise": (config.iterations, config.horizon, config.samples, action.size),
        "policy_noise": (config.horizon, config.policy_samples, action.size),
        "terminal_noise": (config.iterations, candidates, action.size),
        "pick": (1,),
    }


def _shortened(vectors: Tensor, max_norm: float) -> Tensor:
    norms: Tensor = torch.norm(vectors, dim=-1, keepdim=True)
    return vectors / (norms / max_norm).clamp(min=1)


class Mppi(nn.Module):
    """TD-MPC's planner. Where the action spec has caps or a delay, it plans within them."""

    discounts: Tensor

    def __init__(self, world: WorldModel, action: ActionSpec, config: PlannerConfig) -> None:
        super().__init__()
        self.world, self.action, self.config = world, action, config
        self.register_buffer("discounts", config.discount ** torch.arange(config.horizon))

    def forward(
        self,
        latent: Tensor,
        recent_actions: Tensor,
        mean: Tensor,
        sample_noise: Tensor,
        policy_noise: Tensor,
        terminal_noise: Tensor,
        pick: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Returns the action, the final mean, the candidates' average value, and the first step's final spread.

        The noises are unit Gaussian and `pick` is uniform in [0, 1). `recent_actions` are the
        last commands, oldest first. A non-finite average value means that the action is arbitrary.
        """
        config, latent, previous = self.config, latent[None], recent_actions[-1:]
        for step in range(self.action.delay_steps):
            latent = self.world.next(latent, recent_actions[step : step + 1])
        if config.iterations == 0:
            wanted = self.world.policy(latent, torch.zeros_like(previous), 0.0)
            action = self._reachable(self._capped(wanted), previous)
            return action[0], mean, self.world.value(latent, action).mean(), torch.full_like(mean[0], config.start_std)

        proposals = self._policy_sequences(latent, previous, policy_noise)
        std, total_value = torch.full_like(mean, config.start_std), torch.zeros_like(pick[0])
        for iteration in range(config.iterations):
            wanted = mean[:, None] + std[:, None] * sample_noise[iteration]
            candidates = torch.cat([self._feasible_sequences(wanted, previous), proposals], 1)
            values = self._returns(latent, candidates, terminal_noise[iteration])
            if config.prior_weight:
                straying = candidates - proposals.mean(1, keepdim=True)
                values = values - config.prior_weight * (straying * straying).sum((0, 2))
            total_value = total_value + values.mean()
            best_values, best = values.topk(config.elites)
            elites = candidates.index_select(1, best)
            weights = (config.temperature * best_values).softmax(0)
            elite_mean = (weights[:, None] * elites).sum(1)
            spread = elites - elite_mean[:, None]
            std = (weights[:, None] * spread * spread).sum(1).sqrt().clamp(config.min_std, config.start_std)
            mean = config.momentum * mean + (1 - config.momentum) * elite_mean

        action = elite_mean[0]
        if config.execute == "sampled_elite":
            chosen = (weights.cumsum(0) < pick).sum().clamp(max=config.elites - 1)
            action = elites[0].index_select(0, chosen[None])[0]
        return action.clamp(-1, 1), mean, total_value / config.iterations, std[0]

    def _capped(self, wanted: Tensor) -> Tensor:
        wanted = wanted.clamp(-1, 1)
        return _shortened(wanted, self.action.max_norm) if self.action.max_norm else wanted

    def _reachable(self, capped: Tensor, previous: Tensor) -> Tensor:
        max_change = self.action.max_change_per_step
        return previous + _shortened(capped - previous, max_change) if max_change else capped

    def _feasible_sequences(self, wanted: Tensor, previous: Tensor) -> Tensor:
        actions = [previous]
        for capped in self._capped(wanted).unbind():
            actions.append(self._reachable(capped, actions[-1]))
        return torch.stack(actions[1:])

    def _policy_sequences(self, latent: Tensor, previous: Tensor, noise: Tensor) -> Tensor:
        latent, actions = latent.expand(self.config.policy_samples, -1), [previous]
        for step in range(self.config.horizon):
            if step:
                latent = self.world.next(latent, actions[-1])
            wanted = self.world.policy(latent, noise[step], self.config.policy_std)
            actions.append(self._reachable(self._capped(wanted), actions[-1]))
        return torch.stack(actions[1:])

    def _returns(self, latent: Tensor, candidates: Tensor, terminal_noise: Tensor) -> Tensor:
        config = self.config
        latents = [latent.expand(config.samples + config.policy_samples, -1)]
        for actions in candidates.unbind():
            latents.append(self.world.next(latents[-1], actions))
        # Every step's reward in one call: small operations cost as much as the matrix products.
        rewards = self.world.reward(torch.cat(latents[:-1]), candidates.flatten(0, 1)).view(config.horizon, -1)
        last_action = self.world.policy(latents[-1], terminal_noise, config.policy_std)
        terminal_value = self.world.value(latents[-1], last_action)
        return self.discounts @ rewards + config.discount**config.horizon * terminal_value
