"""The camera of a user's environment, which our shifts move."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from movie_ros.core.errors import ConfigError
from movie_ros.core.settings import validated
from movie_ros.core.specs import Spec
from sim_bridge.shifts import NamedShift
from sim_bridge.shifts.base import Moment
from sim_bridge.shifts.look import Look
from sim_bridge.shifts.view import Rig, View

# The xArm's shifts, for a camera at its distance and with its lens. Lengths grow with the distance.
USUAL_DISTANCE_M = 0.781
NOVEL_AZIMUTH_DEG = 24.0
SWEEP_AZIMUTH_DEG = 36.0
SWEEP_RISE_M = 0.3
SWEEP_PERIOD_STEPS = 100
SHAKE_STD_M = 0.4
SHAKE_LIMIT_M = 0.07
WIDENING = 1.2


class _TrainingView(Spec):
    look_at_m: tuple[float, float, float]
    distance_m: float = Field(gt=0)
    elevation_deg: float = Field(ge=-90, le=90)
    fov_deg: float = Field(ge=5, le=140)
    azimuth_deg: float = 0.0


class GymCamera:
    def __init__(self, name: str, env: Any) -> None:
        if not hasattr(env, "place_camera"):
            raise ConfigError(f"{name} has a training_view, and needs place_camera(pose, fov_deg) too.")
        self._name = name
        self._env = env
        view = View(**dict(validated(_TrainingView, env.training_view, f"{name}: training_view")))
        scale = view.distance_m / USUAL_DISTANCE_M
        self._rig = Rig(
            training_view=view,
            novel_azimuth_deg=NOVEL_AZIMUTH_DEG,
            sweep_azimuth_deg=SWEEP_AZIMUTH_DEG,
            sweep_rise_m=scale * SWEEP_RISE_M,
            sweep_period_steps=SWEEP_PERIOD_STEPS,
            shake_std_m=scale * SHAKE_STD_M,
            shake_limit_m=scale * SHAKE_LIMIT_M,
            wide_fov_deg=WIDENING * view.fov_deg,
            clutter_areas_m=(((0.0, 0.0), (0.0, 0.0)),),  # so that a shift with props shows itself
        )
        self.moment = Moment(self._rig, 0, np.random.default_rng(0), 0)

    def require_possible(self, shift: NamedShift) -> None:
        look = Look()
        moment = Moment(self._rig, 0, np.random.default_rng(0), 0)
        if shift.dress(look, moment) is not look or shift.props(moment):
            raise ConfigError(
                f"Shift {shift.name!r} changes the scene of {self._name}, and we can only move its camera or "
                "paint over its picture."
            )

    def aim(self, shift: NamedShift, seed: int, step: int) -> None:
        rng = self.moment.rng if step else np.random.default_rng([seed, 5])
        self.moment = Moment(self._rig, step, rng, seed)
        view = shift.move(self._rig.training_view, self.moment)
        self._env.place_camera(view.pose, view.fov_deg)

    def fov_deg(self, kept_height_share: float) -> float:
        """The training view's, once its picture is cropped."""
        half_height = math.tan(math.radians(self._rig.training_view.fov_deg) / 2)
        return math.degrees(2 * math.atan(kept_height_share * half_height))
