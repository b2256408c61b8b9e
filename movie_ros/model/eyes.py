"""The eyes: STNs and image encoder. They are all that adaptation changes and a swap replaces."""

import copy

from torch import Tensor, nn

from movie_ros.core.errors import ConfigError, require_known
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images
from movie_ros.model.stn import FEATURE_LOCALISERS, IMAGE_LOCALISERS, AffineStn, FixedStn, HomographyStn, SteadyingStn

AFFINE_LAYOUTS = ("none", "affine1", "affine2", "affine3", "affine4")  # by their number of STNs
SHARED_WARPS = {"homography": HomographyStn, "fixed": FixedStn, "steadying": SteadyingStn}
LAYOUTS = (*AFFINE_LAYOUTS, *SHARED_WARPS)


class Eyes(nn.Module):
    """A copy of the model's encoder behind fresh STNs."""

    def __init__(self, model: Model, layout: str = "none") -> None:
        super().__init__()
        require_known("STN layout", layout, LAYOUTS)
        self.layout = layout
        self.encoder = copy.deepcopy(model.encoder)
        self.image_stn: nn.Module = nn.Identity()
        self.feature_stns = nn.ModuleList()
        if layout in SHARED_WARPS:
            self.image_stn = SHARED_WARPS[layout]()
        elif count := AFFINE_LAYOUTS.index(layout):
            shapes = self.encoder.feature_shapes
            observation = model.config.observation
            if count > len(shapes) + 1:
                raise ConfigError(f"This encoder has room for {len(shapes) + 1} STNs, not {count}.")
            self.image_stn = AffineStn((3, observation.height_px, observation.width_px), IMAGE_LOCALISERS)
            self.feature_stns.extend(AffineStn(shape, FEATURE_LOCALISERS) for shape in shapes[: count - 1])

    def corrected(self, stacks: Tensor) -> Tensor:
        """uint8 (batch, stack, height, width, 3) to what the encoder is given, each frame warped by itself."""
        images: Tensor = self.image_stn(to_images(stacks.flatten(0, 1)))
        return images.reshape(*stacks.shape[:2], *images.shape[1:])

    def encode(self, corrected: Tensor) -> Tensor:
        """(batch, stack, 3, height, width) in [0, 1], as `corrected` gives them, to (batch, latent_size)."""
        return self.encoder.forward(corrected, list(self.feature_stns))

    def forward(self, stacks: Tensor) -> Tensor:
        """uint8 RGB (batch, stack, height, width, 3), oldest first, to (batch, latent_size)."""
        return self.encode(self.corrected(stacks))
