"""The planner's memory between steps: its noise, warm start and recent commands."""

import time
from collections.abc import Callable

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.names import MAX_ZONES
from movie_ros.model.config import ModelConfig
from movie_ros.model.world import WorldModel
from movie_ros.planning.backends import Inputs, choose_backend, resolve_device
from movie_ros.planning.mppi import Mppi, input_shapes

PER_ITERATION = ("sample_noise", "terminal_noise")


class Planner:
    def __init__(
        self,
        world: WorldModel,
        config: ModelConfig,
        device: str = "cpu",
        backend: str = "torch",
        clock_s: Callable[[], float] = time.perf_counter,
        *,
        avoids_zones: bool = False,
        checked: bool = True,
    ) -> None:
        self.device = resolve_device(device, config.planner.precision)
        self._config = config.planner
        self._clock_s = clock_s
        self._shapes = input_shapes(config.backbone.latent_size, config.action, config.planner)
        # From the tool. Those that are not in use have no radius.
        self.zones_m = np.zeros((MAX_ZONES, 3), np.float32)
        self._avoids_zones = avoids_zones
        self._holds_on_stop = config.action.stop == "hold"
        self.spread = np.zeros(config.action.size, np.float32)  # of the last plan's first action
        self.reset(seed=0)
        settings = config.planner
        example = self.inputs(self._zeros("latent"))
        self._stepwise = settings.deadline_ms > 0 and settings.iterations > 1
        if self._stepwise:
            settings = settings.model_copy(update={"iterations": 1})
            example = _of_iteration(example, 0)
        mppi = Mppi(world, config.action, settings).eval()
        choice = choose_backend(mppi, example, self.device, backend, checked=checked)
        self.backend = choice.name
        self.warning = choice.warning
        self._run = choice.run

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
            inputs = self.inputs(latent)
            action, mean, average_value, std = self._until_deadline(inputs) if self._stepwise else self._run(inputs)
            self.spread = std[0]
            if np.isfinite(action).all() and np.isfinite(average_value):
                self._mean = np.vstack([mean[1:], np.zeros_like(action)])
                self._recent_actions = np.vstack([self._recent_actions[1:], action])
                return action
        self.stop()
        return None

    def inputs(self, latent: Vector) -> Inputs:
        """`Mppi`'s arguments for the next decision, with fresh noise."""
        noises = ("sample_noise", "policy_noise", "terminal_noise")
        return {
            "latent": latent,
            "recent_actions": self._recent_actions,
            "mean": self._mean,
            "std": np.full(self._shapes["std"], self._config.start_std, np.float32),
            **{name: self._rng.standard_normal(self._shapes[name], np.float32) for name in noises},
            "pick": self._rng.random(1, np.float32),
            **({"zones_m": self.zones_m} if self._avoids_zones else {}),
        }

    def _until_deadline(self, inputs: Inputs) -> list[Vector]:
        started_s = self._clock_s()
        for done in range(1, self._config.iterations + 1):
            _, mean, value, std = outputs = self._run(_of_iteration(inputs, done - 1))
            inputs = {**inputs, "mean": mean, "std": std}
            next_ends_ms = 1e3 * (self._clock_s() - started_s) * (done + 1) / done
            if next_ends_ms > self._config.deadline_ms or not np.isfinite(value):
                break
        return outputs

    def _zeros(self, name: str) -> Vector:
        return np.zeros(self._shapes[name], np.float32)


def _of_iteration(inputs: Inputs, iteration: int) -> Inputs:
    return {name: array[iteration, None] if name in PER_ITERATION else array for name, array in inputs.items()}
