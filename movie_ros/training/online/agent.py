"""What the published learners share: networks, two optimisers, a target, and saving them all."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from movie_ros.core.errors import ConfigError
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model
from movie_ros.model.tensors import tensors_of
from movie_ros.training.augment import randomly_shifted
from movie_ros.training.online.replay import Slices

STEP_DECAY = 0.5
CPU_STACKS_AT_ONCE = 16  # so that they stay in the cache from one layer, and one network, to the next


class Networks(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.encoder = model.encoder
        self.world = model.world
        self.image_dtype = torch.float32  # of the encoder's arithmetic too

    def forward(self, stacks: Tensor, states: Tensor) -> Tensor:
        """(time, batch, ...) to latents, each stack shifted at random."""
        images = randomly_shifted(stacks.flatten(0, 1), self.image_dtype)
        return self.of_images(images.unflatten(0, stacks.shape[:2]), states)

    def of_images(self, images: Tensor, states: Tensor) -> Tensor:
        """(time, batch, stack, 3, height, width) in [0, 1] to (time, batch, latent size)."""
        with torch.autocast(images.device.type, torch.bfloat16, enabled=images.dtype == torch.bfloat16):
            features = self.encoder(images.flatten(0, 1))
        return self.world.latent(features.float().unflatten(0, images.shape[:2]), states)

    def first_latents(self, slices: Slices) -> Tensor:
        """(batch, latent size), of each slice's first step."""
        return self.forward(slices.stacks[:1], slices.states[:1])[0]

    def rollout(self, first: Tensor, actions: Tensor) -> Tensor:
        """(batch, latent size) and (time, batch, action size) to (time + 1, batch, latent size)."""
        latents = [first]
        for action in actions:
            latents.append(self.world.next(latents[-1], action))
        return torch.stack(latents)


@torch.no_grad()
def latents_of(stacks: Tensor, states: Tensor, *networks: Networks) -> list[Tensor]:
    """(count, ...) to each network's (count, latent size). All see the same random shifts."""
    at_once = CPU_STACKS_AT_ONCE if stacks.is_cpu else len(stacks)
    pieces = []
    for some_stacks, some_states in zip(stacks.split(at_once), states.split(at_once), strict=True):
        images = randomly_shifted(some_stacks, networks[0].image_dtype)
        pieces.append([network.of_images(images[None], some_states[None])[0] for network in networks])
    return [torch.cat(latents) for latents in zip(*pieces, strict=True)]


class Agent(nn.Module, ABC):
    updates: Tensor
    finite: Tensor  # whether every gradient so far was
    decay: Tensor  # (horizon + 1, 1)
    max_gradient_norm: float
    encoder_rate_scale = 1.0
    policy_epsilon = 1e-8
    target_rate = 0.01

    def __init__(self, config: ModelConfig, rate: float) -> None:
        super().__init__()
        self.model = Model.untrained(config)
        self.discount = config.planner.discount
        self.online = Networks(self.model)
        self.online.apply(self._initialise)
        for head in (self.model.world.reward_head, *self.model.world.value_heads):
            nn.init.zeros_(list(head.parameters())[-2])  # the last layer's weights
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.register_buffer("updates", torch.zeros(()))
        self.register_buffer("finite", torch.tensor(data=True), persistent=False)
        self.register_buffer("decay", STEP_DECAY ** torch.arange(config.planner.horizon + 1.0)[:, None])
        heads = [one for name, one in self.model.world.named_parameters() if not name.startswith("policy_head")]
        encoder: dict[str, Any] = {"params": self.model.encoder.parameters(), "lr": rate * self.encoder_rate_scale}
        policy = self.model.world.policy_head.parameters()
        self.optimisers = {
            "model": torch.optim.Adam([encoder, {"params": heads}], rate, fused=True),
            "policy": torch.optim.Adam(policy, rate, eps=self.policy_epsilon, fused=True),
        }

    @abstractmethod
    def update(self, slices: Slices) -> tuple[dict[str, float], Tensor | None]:
        """One update. Returns the losses by name and, for prioritised replay, each slice's new priority."""

    @staticmethod
    @abstractmethod
    def _initialise(layer: nn.Module) -> None: ...

    def set_encoder_rate(self, rate: float) -> None:
        self.optimisers["model"].param_groups[0]["lr"] = rate

    def scale_rates(self, share: float) -> None:
        """To that share of what they were at first."""
        for group in self.groups():
            group["lr"] = share * group.setdefault("initial_lr", group["lr"])

    def groups(self) -> list[dict[str, Any]]:
        """Of parameters, each with its own rate."""
        return [group for optimiser in self.optimisers.values() for group in optimiser.param_groups]

    def saved(self) -> dict[str, Tensor]:
        """Its weights and its optimisers' moments, for `restore`."""
        tensors = tensors_of(self)
        for name, optimiser in self.optimisers.items():
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"adam {name} {index} {key}": value.cpu() for key, value in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.load_state_dict({name: tensors[name] for name in self.state_dict()})
        states: dict[str, dict[int, dict[str, Tensor]]] = {name: {} for name in self.optimisers}
        for key in (key for key in tensors if key.startswith("adam ")):
            _, name, index, moment = key.split()
            states[name].setdefault(int(index), {})[moment] = tensors[key]
        for name, optimiser in self.optimisers.items():
            optimiser.load_state_dict(optimiser.state_dict() | {"state": states[name]})

    def read(self, losses: Mapping[str, Tensor]) -> dict[str, float]:
        """It waits for the device, which nothing else in an update need do."""
        self.require_finite()
        return dict(zip(losses, torch.stack(list(losses.values())).tolist(), strict=True))

    def require_finite(self) -> None:
        if not self.finite:
            raise ConfigError(f"Training diverged at update {self.updates:.0f}. Try a lower rate or smaller rewards.")

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> Tensor:
        """Changes only that optimiser's parameters."""
        parameters = [one for group in optimiser.param_groups for one in group["params"]]
        optimiser.zero_grad()
        torch.autograd.backward(loss, inputs=parameters)
        self.finite &= nn.utils.clip_grad_norm_(parameters, self.max_gradient_norm, foreach=True).isfinite()
        optimiser.step()
        return loss.detach()

    @torch.no_grad()
    def _follow(self) -> None:
        torch._foreach_lerp_(list(self.target.parameters()), list(self.online.parameters()), self.target_rate)
