"""The camera moves that shifts are made of."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import Field

from movie_ros.core.specs import Spec
from sim_bridge.shifts.view import Rig, View

Move = Callable[[View, Rig, int, np.random.Generator], View]  # the int counts steps since reset


def unchanged(view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
    return view


def novel(view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
    return replace(view, azimuth_deg=view.azimuth_deg + rig.novel_azimuth_deg)


def moving(view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
    sweep = abs(4 * (step / rig.sweep_period_steps % 1) - 2) - 1  # +1, down to -1, and back
    swung = replace(view, azimuth_deg=view.azimuth_deg + rig.sweep_azimuth_deg * sweep)
    return swung.moved(np.array([0, 0, rig.sweep_rise_m * (1 - abs(sweep))]))


def shaking(view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
    return view.moved(rng.normal(0, rig.shake_std_m, 3).clip(-rig.shake_limit_m, rig.shake_limit_m))


def wide_fov(view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
    return replace(view, fov_deg=rig.wide_fov_deg)


class PoseOffset(Spec):
    azimuth_deg: float = Field(default=0, ge=-180, le=180)
    elevation_deg: float = Field(default=0, ge=-90, le=90)
    roll_deg: float = Field(default=0, ge=-180, le=180)
    pan_deg: float = Field(default=0, ge=-180, le=180)
    tilt_deg: float = Field(default=0, ge=-90, le=90)
    distance_scale: float = Field(default=1, ge=0.1, le=10)
    fov_deg: float | None = Field(default=None, ge=5, le=150)

    def __call__(self, view: View, rig: Rig, step: int, rng: np.random.Generator) -> View:
        return replace(
            view,
            azimuth_deg=view.azimuth_deg + self.azimuth_deg,
            elevation_deg=view.elevation_deg + self.elevation_deg,
            roll_deg=view.roll_deg + self.roll_deg,
            pan_deg=view.pan_deg + self.pan_deg,
            tilt_deg=view.tilt_deg + self.tilt_deg,
            distance_m=view.distance_m * self.distance_scale,
            fov_deg=self.fov_deg or view.fov_deg,
        )
