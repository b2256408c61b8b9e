"""Keeps a pixel-based robot policy working after its camera moves. Only `__all__` is public."""

from typing import TYPE_CHECKING

from movie_ros.core.errors import ConfigError, ModelError, MovieRosError, WeightsError
from movie_ros.core.exports import lazy_attributes

if TYPE_CHECKING:
    from movie_ros.adaptation.method import Method
    from movie_ros.control.controller import Controller
    from movie_ros.core.specs import Spec
    from movie_ros.model.eyes import Eyes
    from movie_ros.model.folder import load_model

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "Controller",
    "Eyes",
    "Method",
    "ModelError",
    "MovieRosError",
    "Spec",
    "WeightsError",
    "load_model",
]
__getattr__ = lazy_attributes(
    __name__,
    {
        "Controller": "control.controller",
        "Eyes": "model.eyes",
        "Method": "adaptation.method",
        "Spec": "core.specs",
        "load_model": "model.folder",
    },
)
