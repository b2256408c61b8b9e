"""One MPPI decision as a pure function of tensors, so that every back end runs the same maths."""

import torch
from torch import Tensor, nn

from movie_ros.core.specs import ActionSpec
from movie_ros.model.config import PlannerConfig
from movie_ros.model.world import WorldModel
from movie_ros.planning.keep_out import trespassing, zones_m_after


def input_shapes(latent_size: int, action: ActionSpec, config: PlannerConfig) -> dict[str, tuple[int, ...]]:
    """`Mppi.forward`'s arguments, in order."""
    candidates = config.samples + config.policy_samples
    return {
        "latent": (latent_size,),
        "recent_actions": (max(action.delay_steps, 1), action.size),
        "mean": (config.horizon, action.size),
        "std": (config.horizon, action.size),
        "sample_noise": (config.iterations, config.horizon, config.samples, action.size),
        "policy_noise": (config.horizon, config.policy_samples, action.size),
        "terminal_noise": (config.iterations, candidates, action.size),
        "pick": (1,),
    }


def _guessed_values(candidates: Tensor, known_values: Tensor) -> Tensor:
    """Ranks the later candidates by a parabola in each number of a sequence, fitted to the first ones."""
    numbers = candidates.transpose(0, 1).flatten(1)
    numbers = numbers - numbers.mean(0)
    terms = torch.cat([numbers, numbers * numbers], 1)
    terms = terms - terms.mean(0)
    terms = terms / ((terms * terms).mean(0) + 1e-12).sqrt()
    # The numbers are drawn independently, so each term's weight is about its covariance with the value.
    count = len(known_values)
    return terms[count:] @ ((known_values - known_values.mean()) @ terms[:count])


class Mppi(nn.Module):
    """TD-MPC's planner. Where the action spec has caps or a delay, it plans within them."""

    discounts: Tensor
    capped_axes: Tensor

    def __init__(self, world: WorldModel, action: ActionSpec, config: PlannerConfig) -> None:
        super().__init__()
        self.world = world
        self.action = action
        self.config = config
        self.register_buffer("discounts", config.discount ** torch.arange(config.horizon))
        self.register_buffer("capped_axes", torch.tensor(action.capped).float())

    def forward(
        self,
        latent: Tensor,
        recent_actions: Tensor,
        mean: Tensor,
        std: Tensor,
        sample_noise: Tensor,
        policy_noise: Tensor,
        terminal_noise: Tensor,
        pick: Tensor,
        zones_m: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Returns the action, the final mean, the candidates' average value, and the final spread.

        The noises are unit Gaussian and `pick` is uniform in [0, 1). `recent_actions` are the
        last commands, oldest first. A non-finite average value means that the action is arbitrary.
        `zones_m` are (zones, 3): the x and y, from the tool, and the radius of each keep-out zone.
        """
        config = self.config
        latent = latent[None]
        previous = recent_actions[-1:]
        for step in range(self.action.delay_steps):
            latent = self.world.next(latent, recent_actions[step : step + 1])
        if config.iterations == 0:
            wanted = self.world.policy(latent, torch.zeros_like(previous), 0.0)
            action = self._reachable(self._capped(wanted), previous)
            return action[0], mean, self.world.value(latent, action).mean(), std

        proposals, proposal_values = self._proposals(
            latent, previous, policy_noise, terminal_noise[:, config.samples :]
        )
        prior = proposals.mean(1, keepdim=True)
        total_value = torch.zeros_like(pick[0])
        proposal_values = self._less_straying(proposal_values, proposals, prior)
        if zones_m is not None:
            zones_m = zones_m_after(zones_m, recent_actions[: self.action.delay_steps], self.action)
            proposal_values = proposal_values - trespassing(proposals, zones_m, self.action)
        for iteration in range(config.iterations):
            wanted = mean[:, None] + std[:, None] * sample_noise[iteration]
            sampled = self._feasible_sequences(wanted, previous)
            noise = terminal_noise[iteration, : config.samples]
            sampled, values = self._scored(latent, sampled, noise, prior)
            if zones_m is not None:
                values = values - trespassing(sampled, zones_m, self.action)
            candidates = torch.cat([sampled, proposals], 1)
            values = torch.cat([values, proposal_values[iteration]])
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
        return action.clamp(-1, 1), mean, total_value / config.iterations, std

    def _shortened(self, vectors: Tensor, max_norm: float) -> Tensor:
        if all(self.action.capped):
            norms: Tensor = torch.norm(vectors, dim=-1, keepdim=True)
        else:
            norms = torch.norm(vectors * self.capped_axes, dim=-1, keepdim=True) * self.capped_axes
        return vectors / (norms / max_norm).clamp(min=1)

    def _capped(self, wanted: Tensor) -> Tensor:
        wanted = wanted.clamp(-1, 1)
        return self._shortened(wanted, self.action.max_norm) if self.action.max_norm else wanted

    def _reachable(self, capped: Tensor, previous: Tensor) -> Tensor:
        max_change = self.action.max_change_per_step
        return previous + self._shortened(capped - previous, max_change) if max_change else capped

    def _feasible_sequences(self, wanted: Tensor, previous: Tensor) -> Tensor:
        actions = [previous]
        for capped in self._capped(wanted).unbind():
            actions.append(self._reachable(capped, actions[-1]))
        return torch.stack(actions[1:])

    def _proposals(self, latent: Tensor, previous: Tensor, noise: Tensor, end_noise: Tensor) -> tuple[Tensor, Tensor]:
        """The policy head's sequences, and their values in each iteration. Only `end_noise` tells those apart."""
        config = self.config
        latents = [latent.expand(config.policy_samples, -1)]
        actions = [previous]
        for step in range(config.horizon):
            wanted = self.world.policy(latents[-1], noise[step], config.policy_std)
            actions.append(self._reachable(self._capped(wanted), actions[-1]))
            latents.append(self.world.next(latents[-1], actions[-1]))
        sequences = torch.stack(actions[1:])
        ends = self._end_values(latents[-1].repeat(config.iterations, 1), end_noise.flatten(0, 1))
        return sequences, self._earned(latents, sequences) + ends.view(config.iterations, -1)

    def _scored(self, latent: Tensor, sampled: Tensor, end_noise: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
        """The sequences that get a value, and those values. Half of a limited share goes on choosing the other half."""
        count = self.config.scored_samples
        if count == self.config.samples:
            return sampled, self._values(latent, sampled, end_noise, prior)
        first = count // 2
        first_values = self._values(latent, sampled[:, :first], end_noise[:first], prior)
        promising = first + _guessed_values(sampled, first_values).topk(count - first).indices
        chosen = sampled.index_select(1, promising)
        values = self._values(latent, chosen, end_noise.index_select(0, promising), prior)
        return torch.cat([sampled[:, :first], chosen], 1), torch.cat([first_values, values])

    def _values(self, latent: Tensor, sequences: Tensor, end_noise: Tensor, prior: Tensor) -> Tensor:
        latents = [latent.expand(len(end_noise), -1)]
        for actions in sequences.unbind():
            latents.append(self.world.next(latents[-1], actions))
        values = self._earned(latents, sequences) + self._end_values(latents[-1], end_noise)
        return self._less_straying(values, sequences, prior)

    def _earned(self, latents: list[Tensor], sequences: Tensor) -> Tensor:
        # Every step's reward in one call: small operations cost as much as the matrix products.
        rewards = self.world.reward(torch.cat(latents[:-1]), sequences.flatten(0, 1))
        return self.discounts @ rewards.view(self.config.horizon, -1)

    def _end_values(self, latents: Tensor, noise: Tensor) -> Tensor:
        config = self.config
        actions = self.world.policy(latents, noise, config.policy_std)
        return config.discount**config.horizon * self.world.value(latents, actions)

    def _less_straying(self, values: Tensor, sequences: Tensor, prior: Tensor) -> Tensor:
        if not self.config.prior_weight:
            return values
        straying = sequences - prior
        return values - self.config.prior_weight * (straying * straying).sum((0, 2))
