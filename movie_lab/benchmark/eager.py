"""The published planner and learner in plain eager PyTorch, with no thought for speed."""

import copy
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from movie_ros.model.config import PlannerConfig
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.stn import AffineStn
from movie_ros.model.world import WorldModel


@torch.no_grad()
def eager_plan(
    world: WorldModel,
    config: PlannerConfig,
    latent: Tensor,
    mean: Tensor,
    sample_noise: Tensor,
    policy_noise: Tensor,
    terminal_noise: Tensor,
    pick: Tensor,
) -> tuple[Tensor, Tensor]:
    """TD-MPC's action and final mean, for the noises that `Mppi` takes. It knows no caps, delay or prior."""
    latents = latent.repeat(config.policy_samples, 1)
    proposed = []
    for noise in policy_noise:
        proposed.append(world.policy(latents, noise, config.policy_std))
        latents = world.next(latents, proposed[-1])
    proposals = torch.stack(proposed)
    std = torch.full_like(mean, config.start_std)
    for iteration in range(config.iterations):
        sampled = (mean[:, None] + std[:, None] * sample_noise[iteration]).clamp(-1, 1)
        candidates = torch.cat([sampled, proposals], 1)
        latents = latent.repeat(candidates.shape[1], 1)
        values = latent.new_zeros(())
        for step, actions in enumerate(candidates):
            values = values + config.discount**step * world.reward(latents, actions)
            latents = world.next(latents, actions)
        last_actions = world.policy(latents, terminal_noise[iteration], config.policy_std)
        values = (values + config.discount**config.horizon * world.value(latents, last_actions)).nan_to_num()
        best_values, best = values.topk(config.elites)
        elites = candidates[:, best]
        weights = (config.temperature * (best_values - best_values.max())).exp()
        weights = weights / weights.sum()
        elite_mean = (weights[:, None] * elites).sum(1) / (weights.sum() + 1e-9)
        variance = (weights[:, None] * (elites - elite_mean[:, None]).square()).sum(1) / (weights.sum() + 1e-9)
        std = variance.sqrt().clamp(config.min_std, config.start_std)
        mean = config.momentum * mean + (1 - config.momentum) * elite_mean
    return elites[0, torch.searchsorted(weights.cumsum(0), pick).clamp(max=config.elites - 1)[0]], mean


class EagerLearner:
    """MoVie's update on a copy of `eyes`, which have two affine STNs."""

    def __init__(self, model: Model, eyes: Eyes, device: str) -> None:
        self.eyes = copy.deepcopy(eyes).requires_grad_().to(device, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        self._world = copy.deepcopy(model.world).requires_grad_(False).to(device)
        self._stns = cast(list[AffineStn], [self.eyes.image_stn, *self.eyes.feature_stns])
        self._optimisers = [torch.optim.Adam(stn.parameters(), 1e-5) for stn in self._stns]
        self._optimisers.append(torch.optim.Adam(self.eyes.parameters(), 1e-6))

    def update(self, stacks: Tensor, states: Tensor, actions: Tensor) -> float:
        """Takes the fields of a `Batch`. The clipped gradients stay on the parameters."""
        before, after = (self._latents(*half) for half in zip(stacks.chunk(2), states.chunk(2), strict=True))
        loss = F.mse_loss(self._world.next(before, actions[0]), after)
        self.eyes.zero_grad()
        torch.autograd.backward(loss / 5)
        nn.utils.clip_grad_norm_(self.eyes.parameters(), 10.0)
        for optimiser in self._optimisers:
            optimiser.step()
        return loss.item()

    def _latents(self, stacks: Tensor, states: Tensor) -> Tensor:
        encoder = self.eyes.encoder
        frames = stacks.flatten(0, 1).permute(0, 3, 1, 2).contiguous() / 255
        features = _transformed(self._stns[0], frames).reshape(len(stacks), -1, *frames.shape[2:])
        features = features - encoder.config.pixel_offset
        for index, convolution in enumerate(encoder.convolutions):
            features = convolution(features)
            if encoder.config.final_relu or index < len(encoder.convolutions) - 1:
                features = features.relu()
            if index == 0:
                features = _transformed(self._stns[1], features)
        if encoder.config.pooling == "keypoints":
            features = features.flatten(2).softmax(-1) @ encoder.centres
        return self._world.latent(encoder.head(features.flatten(1)), states)


def _transformed(stn: AffineStn, images: Tensor) -> Tensor:
    matrices = stn.affine(stn.localiser(images)).view(-1, 2, 3)
    return F.grid_sample(images, F.affine_grid(matrices, list(images.shape), align_corners=False), align_corners=False)
