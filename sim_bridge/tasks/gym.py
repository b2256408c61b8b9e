"""A user's Gymnasium environment as a task. The policy sees what it renders."""

import pkgutil
from typing import Any

import gymnasium
import numpy as np

from movie_ros.camera.resize import fitted
from movie_ros.core.environment import Frame, StepResult, Vector
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.plugins import is_plugin
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from sim_bridge.shifts import NamedShift, parse_shift

STATE_KEY = "robot_state"
SUCCESS_KEYS = ("success", "is_success")
DEFAULT_STEPS = 1000
DEFAULT_RATE_HZ = 20


class GymTask:
    delay_range_steps = 0, 0

    def __init__(self, name: str) -> None:
        self._name = name
        self._env = _made(name)
        self._shift = parse_shift("none")
        self._space = space = self._env.action_space
        if not (isinstance(space, gymnasium.spaces.Box) and len(space.shape) == 1 and space.is_bounded()):
            raise ConfigError(f"{name}: action_space is {space}; it must be a bounded Box with one axis.")
        self._low = space.low.astype(float)
        self._high = space.high.astype(float)
        axes = (Axis(name=f"u{i}", unit="1", low=self._low[i], high=self._high[i]) for i in range(space.shape[0]))
        period_s = 1 / (self._env.metadata.get("render_fps") or DEFAULT_RATE_HZ)
        with explained(f"{name}: its action_space or render_fps"):
            self.action_spec = ActionSpec(axes=tuple(axes), period_s=period_s, stop="zero")
        self.episode_steps = (self._env.spec and self._env.spec.max_episode_steps) or DEFAULT_STEPS
        self.reset(0)
        self._sensed_names = [f"q{index}" for index in range(len(self._sensed()))]
        channels = tuple(Channel(name=name, unit="1") for name in self._sensed_names)
        self.observation_spec = ObservationSpec(height_px=84, width_px=84, state=channels)
        self.step(None)
        self.reports_success = any(key in self._info for key in SUCCESS_KEYS)

    @property
    def shift(self) -> NamedShift:
        return self._shift

    @shift.setter
    def shift(self, shift: NamedShift) -> None:
        if shift.name != "none":
            raise ConfigError(
                f"Shift {shift.name!r} cannot reach the camera of {self._name}. Move it in your own code."
            )

    def reset(self, seed: int) -> None:
        self._observation, self._info = self._env.reset(seed=seed % 2**32)

    def step(self, action: Vector | None) -> StepResult:
        middle = (self._high + self._low) / 2
        half = (self._high - self._low) / 2
        command = np.clip(0.0 if action is None else middle + half * action, self._low, self._high)
        self._observation, reward, terminated, truncated, self._info = self._env.step(command.astype(self._space.dtype))
        if not np.isfinite(reward := float(reward)):
            raise ConfigError(f"{self._name}: step() gave the reward {reward}; it must be finite.")
        applied = ((command - middle) / np.maximum(half, 1e-12)).astype(np.float32)
        success = any(self._info.get(key) for key in SUCCESS_KEYS)
        return StepResult(applied, reward, success, last=bool(terminated or truncated), terminal=bool(terminated))

    def frame(self) -> Frame:
        return fitted(self._picture(), self.observation_spec)

    def portrait(self, side_px: int) -> Frame:
        return fitted(self._picture(), ObservationSpec(height_px=side_px, width_px=side_px))

    def robot_state(self) -> Vector:
        return self._sensed()[list(map(self._sensed_names.index, self.observation_spec.state_names))]

    def close(self) -> None:
        self._env.close()

    def _sensed(self) -> Vector:
        """Any other part of the observation may be the objects' state, which is not ours to read."""
        sensed = self._observation.get(STATE_KEY, ()) if isinstance(self._observation, dict) else ()
        if not np.isfinite(sensed).all():
            raise ConfigError(f"{self._name}: the observation's {STATE_KEY} is not finite.")
        return np.array(sensed, np.float32).ravel()

    def _picture(self) -> Frame:
        picture = np.asarray(self._env.render())
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
            raise ConfigError(
                f"{self._name}: render() gave {picture.dtype} {picture.shape}; it must give uint8 (height, width, 3)."
            )
        return picture


def _made(name: str) -> gymnasium.Env[Any, Any]:
    try:
        if not is_plugin(name):
            return gymnasium.make(name, render_mode="rgb_array")
        env = pkgutil.resolve_name(name)(render_mode="rgb_array")
    except (ImportError, AttributeError, TypeError, ValueError, gymnasium.error.Error) as error:
        raise ConfigError(
            f"Cannot make the environment {name!r}: {str(error).rstrip('.')}. "
            "Its module must be on PYTHONPATH, and it must take render_mode='rgb_array'."
        ) from None
    if not isinstance(env, gymnasium.Env):
        raise ConfigError(f"{name} gave a {type(env).__name__}; it must give a gymnasium.Env.")
    return env
