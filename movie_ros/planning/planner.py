"""The planner's memory between steps: its noise, warm start and recent commands."""

import time

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.names import BACKENDS
from movie_ros.model.backbones import WorldModel
from movie_ros.model.config import ModelConfig
from movie_ros.planning.backends import BACKEND_TYPES, Backend, Inputs, resolve_device
from movie_ros.planning.mppi import Mppi, input_shapes


class Planner:
    def __init__(self, world: WorldModel, config: ModelConfig, device: str = "cpu", backend: str = "torch") -> None:
        require_known("back end", backend, BACKENDS)
        self.device = resolve_device(device)
        self._shapes = input_shapes(config.backbone.latent_size, config.action, config.planner)
        self._holds_on_stop = config.action.stop == "hold"
        self._recent_actions = self._zeros("recent_actions")
        self.spread = np.zeros(config.action.size, np.float32)  # of the last plan's first action
        self.reset(seed=0)
        mppi, example = Mppi(world, config.action, config.planner).eval(), self._inputs(self._zeros("latent"))
        if backend == "auto":
            self.backend, self._run = _fastest(mppi, example, self.device)
        else:
            self.backend, self._run = backend, BACKEND_TYPES[backend](mppi, example, self.device)
            self._run(example)  # the first call is slow

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._recent_actions = self._zeros("recent_actions")
        self.stop()

    def stop(self) -> None:
        """Forget the plan, because the robot was told to stop."""
        self._mean = self._zeros("mean")
        if not self._holds_on_stop:
            self._recent_actions = self._zeros("recent_actions")

    def plan(self, latent: Vector) -> Vector | None:
        """The next action, or `None` (stop) if the latent, the values or the action are not finite."""
        if np.isfinite(latent).all():
            action, mean, average_value, self.spread = self._run(self._inputs(latent))
            if np.isfinite(action).all() and np.isfinite(average_value):
                self._mean = np.vstack([mean[1:], np.zeros_like(action)])
                self._recent_actions = np.vstack([self._recent_actions[1:], action])
                return action
        self.stop()
        return None

    def _zeros(self, name: str) -> Vector:
        return np.zeros(self._shapes[name], np.float32)

    def _inputs(self, latent: Vector) -> Inputs:
        noises = ("sample_noise", "policy_noise", "terminal_noise")
        return {
            "latent": latent,
            "recent_actions": self._recent_actions,
            "mean": self._mean,
            **{name: self._rng.standard_normal(self._shapes[name], np.float32) for name in noises},
            "pick": self._rng.random(1, np.float32),
        }


def _fastest(mppi: Mppi, example: Inputs, device: str) -> tuple[str, Backend]:
    """Time the back ends that can run on `device`, in turns so that a busy moment hits all."""
    usable: dict[str, Backend] = {}
    for name, backend_type in BACKEND_TYPES.items():
        try:
            usable[name] = backend_type(mppi, example, device)
        except ConfigError:
            continue
    best_s = dict.fromkeys(usable, float("inf"))
    for _ in range(6):
        for name, backend in usable.items():
            started_s = time.perf_counter()
            backend(example)
            best_s[name] = min(best_s[name], time.perf_counter() - started_s)
    return min(usable.items(), key=lambda entry: best_s[entry[0]])
