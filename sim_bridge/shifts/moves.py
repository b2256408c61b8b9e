"""Shifts that move the camera."""

from dataclasses import replace

from pydantic import Field

from movie_ros.core.specs import Spec
from sim_bridge.shifts.base import Moment, Shift
from sim_bridge.shifts.view import View


class Novel(Shift):
    def move(self, view: View, moment: Moment) -> View:
        return moment.rig.novel(view)


class Moving(Shift):
    def move(self, view: View, moment: Moment) -> View:
        rig = moment.rig
        sweep = abs(4 * (moment.step / rig.sweep_period_steps % 1) - 2) - 1  # +1, down to -1, and back
        return rig.swept(view, sweep)


class Shaking(Shift):
    def move(self, view: View, moment: Moment) -> View:
        rig = moment.rig
        return rig.shaken(view, moment.rng.normal(0, rig.shake_std_m, 3).clip(-rig.shake_limit_m, rig.shake_limit_m))


class WideFov(Shift):
    def move(self, view: View, moment: Moment) -> View:
        return replace(view, fov_deg=moment.rig.wide_fov_deg)


class PoseOffset(Spec, Shift):
    azimuth_deg: float = Field(default=0, ge=-180, le=180)
    elevation_deg: float = Field(default=0, ge=-90, le=90)
    roll_deg: float = Field(default=0, ge=-180, le=180)
    pan_deg: float = Field(default=0, ge=-180, le=180)
    tilt_deg: float = Field(default=0, ge=-90, le=90)
    distance_scale: float = Field(default=1, ge=0.1, le=10)
    fov_deg: float | None = Field(default=None, ge=5, le=150)

    def move(self, view: View, moment: Moment) -> View:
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
