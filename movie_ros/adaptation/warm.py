"""`live` with learning off: the STN as training left it."""

import numpy as np

from movie_ros.adaptation.method import Method
from movie_ros.core.errors import ModelError
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import PREPARATION_FILE, Model
from movie_ros.model.preparation import Preparation


def preparation_of(model: Model) -> Preparation:
    if model.preparation is None:
        raise ModelError(f"Methods 'live' and 'warm' need a model with {PREPARATION_FILE}. Use method 'movie'.")
    return model.preparation


def warm_eyes(model: Model) -> Eyes:
    eyes = Eyes(model, "homography")
    eyes.image_stn.get_submodule("localiser").load_state_dict(preparation_of(model).localiser.state_dict())
    return eyes.requires_grad_(False)


class Warm(Method):
    def __init__(self, model: Model, settings: Spec, rng: np.random.Generator, device: str) -> None:
        super().__init__(model, settings, rng, device)
        self._proposal = warm_eyes(model)
