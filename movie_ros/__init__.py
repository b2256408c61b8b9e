"""Keeps a pixel-based robot policy working after its camera moves. Only `__all__` is public."""

from typing import TYPE_CHECKING

from movie_ros.core.errors import ConfigError, FrameError, ModelError, MovieRosError, WeightsError
from movie_ros.core.exports import lazy_attributes

if TYPE_CHECKING:
    from movie_ros.adaptation.learner import Learner
    from movie_ros.adaptation.method import Method
    from movie_ros.control.controller import Controller
    from movie_ros.core.pairing import Observation, Transition
    from movie_ros.core.specs import Spec
    from movie_ros.model.eyes import Eyes
    from movie_ros.model.folder import Model, load_model
    from movie_ros.training.from_episodes import prepare, train
    from movie_ros.view.corrector import Correction, Corrector

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "Controller",
    "Correction",
    "Corrector",
    "Eyes",
    "FrameError",
    "Learner",
    "Method",
    "Model",
    "ModelError",
    "MovieRosError",
    "Observation",
    "Spec",
    "Transition",
    "WeightsError",
    "load_model",
    "prepare",
    "train",
]
__getattr__ = lazy_attributes(
    __name__,
    {
        "Controller": "movie_ros.control.controller",
        "Correction": "movie_ros.view.corrector",
        "Corrector": "movie_ros.view.corrector",
        "Eyes": "movie_ros.model.eyes",
        "Learner": "movie_ros.adaptation.learner",
        "Method": "movie_ros.adaptation.method",
        "Model": "movie_ros.model.folder",
        "Observation": "movie_ros.core.pairing",
        "Spec": "movie_ros.core.specs",
        "Transition": "movie_ros.core.pairing",
        "load_model": "movie_ros.model.folder",
        "prepare": "movie_ros.training.from_episodes",
        "train": "movie_ros.training.from_episodes",
    },
)
