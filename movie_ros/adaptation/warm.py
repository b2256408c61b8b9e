"""`live` with learning off: the STN as training left it."""

import copy

import numpy as np

from movie_ros.adaptation.method import Method
from movie_ros.core.errors import ModelError
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import PREPARATION_FILE, Model


def warm_eyes(model: Model) -> Eyes:
    if model.preparation is None:
        raise ModelError(f"Method 'warm' needs a model with {PREPARATION_FILE}. Use 'live' or 'none'.")
    eyes = Eyes(model, "homography")
    eyes.image_stn.get_submodule("localiser").load_state_dict(model.preparation.localiser.state_dict())
    return eyes


class Warm(Method):
    def __init__(self, model: Model, settings: Spec, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self.propose(warm_eyes(model))

    def resume_from(self, eyes: Eyes) -> bool:
        """What `live` learned earlier, kept as it is."""
        if eyes.layout == "homography":
            self.propose(copy.deepcopy(eyes))
        return eyes.layout == "homography"
