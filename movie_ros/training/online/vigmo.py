"""ViGMO's update: TD-MPC2's, with strongly augmented views that must behave like the weak ones."""

import torch
from torch import Tensor

from movie_ros.model.config import ModelConfig
from movie_ros.training.augment import randomly_shifted
from movie_ros.training.online.recipe import OnlineRecipe
from movie_ros.training.online.replay import Slices
from movie_ros.training.online.tdmpc2 import TdMpc2Agent
from movie_ros.training.vigmo import Contrast, StrongAugmentation, regulariser


class VigmoAgent(TdMpc2Agent):
    def __init__(self, config: ModelConfig, recipe: OnlineRecipe) -> None:
        super().__init__(config, recipe.rate)
        self._strong = StrongAugmentation(recipe)
        self._one_draw = recipe.vigmo == "const_aug"
        self._regularises = recipe.vigmo != "mixing_only"
        self.contrast = Contrast(config.backbone.latent_size) if recipe.vigmo == "curl" else None
        if self.contrast:
            self.optimisers["model"].add_param_group({"params": self.contrast.parameters()})

    def views(self, stacks: Tensor) -> tuple[Tensor, Tensor]:
        """Weak and strong images of (time, batch, stack, ...) frames."""
        times, count, size = stacks.shape[:3]
        if self._one_draw:
            weak = randomly_shifted(stacks.transpose(0, 1).flatten(1, 2), self.online.image_dtype)
            weak, strong = (one.unflatten(1, (times, size)).transpose(0, 1) for one in (weak, self._strong(weak)))
            return weak, strong
        weak = randomly_shifted(stacks.flatten(0, 1), self.online.image_dtype)
        return weak.unflatten(0, (times, count)), self._strong(weak).unflatten(0, (times, count))

    def encoded(self, slices: Slices) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        (weak, strong) = self.views(slices.stacks)
        states = slices.states
        half = weak.shape[1] // 2  # slices are drawn at random, so any split is a random one
        with torch.no_grad():
            aims = self.online.of_images(weak, states)
        if self.contrast:
            plain = self.online.of_images(weak[:-1], states[:-1])
            changed = self.online.of_images(strong[:1], states[:1])
            loss = self.contrast(plain, self.target(slices.stacks[:-1], states[:-1]))
        else:
            plain = self.online.of_images(weak[:1, :half], states[:1, :half])
            changed = self.online.of_images(strong[:-1], states[:-1])
            # A mean over the latent, as consistency is and as SODA's code has it. A sum would collapse the encoder.
            loss = regulariser(changed, aims[:-1]) / aims.shape[-1]
        further = {"regulariser": loss} if self._regularises else {}
        return torch.cat([plain[0, :half], changed[0, half:]]), aims[1:], further
