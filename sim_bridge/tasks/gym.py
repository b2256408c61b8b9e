"""A user's Gymnasium environment as a task. The policy sees what it renders."""

import json
import pkgutil
from collections.abc import Callable
from typing import Any

import cv2
import gymnasium
import numpy as np

from movie_ros.camera.resize import centred_window, fitted
from movie_ros.core.environment import Frame, Sensed, StepResult, Vector
from movie_ros.core.errors import ConfigError, explained
from movie_ros.core.plugins import is_plugin, split_arguments
from movie_ros.core.settings import split_list
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.view.geometry import Size
from sim_bridge.shifts import NamedShift, parse_shift
from sim_bridge.tasks.gym_camera import GymCamera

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
        self._camera = GymCamera(name, self._env.unwrapped) if hasattr(self._env.unwrapped, "training_view") else None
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
        if self._camera:
            self._camera.require_possible(shift)
        elif shift.name != "none":
            raise ConfigError(
                f"Shift {shift.name!r} cannot reach the camera of {self._name}. "
                "Give it a training_view and place_camera, as docs/training.md shows."
            )
        self._shift = shift

    @property
    def fov_deg(self) -> float | None:
        if not self._camera:
            return None
        height_px, width_px, _ = self._picture().shape
        wanted = self.observation_spec
        return self._camera.fov_deg(min(width_px / height_px * wanted.height_px / wanted.width_px, 1.0))

    def reset(self, seed: int) -> None:
        self._observation, self._info = self._env.reset(seed=seed % 2**32)
        self._seed = seed
        self._steps = 0
        self._aim()

    def step(self, action: Vector | None) -> StepResult:
        middle = (self._high + self._low) / 2
        half = (self._high - self._low) / 2
        command = np.clip(0.0 if action is None else middle + half * action, self._low, self._high)
        self._observation, reward, terminated, truncated, self._info = self._env.step(command.astype(self._space.dtype))
        if not np.isfinite(reward := float(reward)):
            raise ConfigError(f"{self._name}: step() gave the reward {reward}; it must be finite.")
        self._steps += 1
        self._aim()
        applied = self.action_spec.scaled(command)
        success = any(self._info.get(key) for key in SUCCESS_KEYS)
        return StepResult(applied, reward, success, last=bool(terminated or truncated), terminal=bool(terminated))

    def frame(self) -> Frame:
        return fitted(self._picture(), self.observation_spec)

    def shot(self, size: Size, *, with_depth: bool) -> Sensed:
        picture = self._picture()
        depth_m = _fitted_depth_m(self._depth_m(picture), size) if with_depth else None
        return Sensed(fitted(picture, ObservationSpec(width_px=size[0], height_px=size[1])), depth_m)

    def urdf(self) -> None:
        """Its robot has none."""

    def taught(self, expert: Callable[[Any], Any]) -> Vector:
        """What `expert` does on the environment's own observation, in [-1, 1]."""
        command = expert(self._observation)
        try:
            return self.action_spec.scaled(np.asarray_chkfinite(command, float).reshape(self._space.shape)).clip(-1, 1)
        except (TypeError, ValueError):
            raise ConfigError(
                f"The teacher gave {command!r}, and {self._name} takes {self.action_spec.size} finite numbers."
            ) from None

    def portrait(self, side_px: int) -> Frame:
        return fitted(self._picture(), ObservationSpec(height_px=side_px, width_px=side_px))

    def robot_state(self) -> Vector:
        """A model that has names of its own reads all of the state, in its order."""
        names = self.observation_spec.state_names
        if not set(names) <= set(self._sensed_names):
            return self._sensed()
        return self._sensed()[list(map(self._sensed_names.index, names))]

    def close(self) -> None:
        self._env.close()

    def _aim(self) -> None:
        if self._camera:
            self._camera.aim(self._shift, self._seed, self._steps)

    def _depth_m(self, picture: Frame) -> Vector:
        render_depth = getattr(self._env.unwrapped, "render_depth", None)
        if not (render_depth and self._camera):
            raise ConfigError(f"For depth, {self._name} needs render_depth() and a training_view. Or use --sensor rgb.")
        depth_m = np.asarray(render_depth())
        if depth_m.shape != picture.shape[:2] or depth_m.dtype.kind != "f":
            raise ConfigError(
                f"{self._name}: render_depth() gave {depth_m.dtype} {depth_m.shape}; "
                f"it must give metres as floats, {picture.shape[:2]} like the picture."
            )
        return self._shift.block(np.nan_to_num(depth_m, posinf=0, neginf=0).astype(np.float32), self._camera.moment)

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
        return self._shift.paint(picture, self._camera.moment) if self._camera else picture


def _fitted_depth_m(depth_m: Vector, size: Size) -> Vector:
    """Cropped as the picture is. A mean across an edge would be a depth at which nothing is."""
    left, top, width, height = centred_window((depth_m.shape[1], depth_m.shape[0]), size)
    cropped_m = depth_m[top : top + height, left : left + width]
    return np.asarray(cv2.resize(cropped_m, size, interpolation=cv2.INTER_NEAREST_EXACT), np.float32)


def _value_of(text: str) -> Any:
    """A number, true, false or null as JSON has them, and otherwise the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _made(task: str) -> gymnasium.Env[Any, Any]:
    name, written = split_arguments(task)
    arguments = {key: _value_of(text) for key, text in split_list(written).items()}
    try:
        if not is_plugin(name):
            return gymnasium.make(name, render_mode="rgb_array", **arguments)
        env = pkgutil.resolve_name(name)(render_mode="rgb_array", **arguments)
    except (ImportError, AttributeError, TypeError, ValueError, gymnasium.error.Error) as error:
        raise ConfigError(
            f"Cannot make the environment {name!r}: {str(error).rstrip('.')}. "
            "Its module must be on PYTHONPATH, and it must take render_mode='rgb_array' and the arguments given."
        ) from None
    if not isinstance(env, gymnasium.Env):
        raise ConfigError(f"{name} gave a {type(env).__name__}; it must give a gymnasium.Env.")
    return env
