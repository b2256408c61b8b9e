"""MoVie's camera shifts on DMControl, as its code has them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sim_bridge.shifts.view import Rig, View

AZIMUTH_DEG = 18.0
ELEVATION_DEG = 12.0
SWEEP_CONTROL_STEPS = 100


@dataclass(frozen=True)
class OrbitRig(Rig):
    """The camera moves on a sphere about `pivot_m`, and a shake does not turn it."""

    pivot_m: tuple[float, float, float]

    @classmethod
    def of(cls, view: View, pivot_m: tuple[float, float, float], action_repeat: int) -> "OrbitRig":
        x_m = view.look_at_m[0]
        reach_m = view.distance_m
        return cls(
            training_view=view,
            novel_azimuth_deg=AZIMUTH_DEG,
            sweep_azimuth_deg=AZIMUTH_DEG,
            sweep_rise_m=0.0,
            sweep_period_steps=SWEEP_CONTROL_STEPS // action_repeat,
            shake_std_m=0.03,
            shake_limit_m=0.07,
            wide_fov_deg=53.0,
            clutter_areas_m=tuple(
                ((x_m + left * reach_m, 0.1 * reach_m), (x_m + (left + 0.1) * reach_m, 0.18 * reach_m))
                for left in (-0.35, 0.25)
            ),
            pivot_m=pivot_m,
        )

    def novel(self, view: View) -> View:
        return self.swept(view, 1.0)

    def swept(self, view: View, sweep: float) -> View:
        if np.isclose(self.training_view.elevation_deg, 90):
            # From straight above, the camera leans sideways by the shortest turn.
            turn_deg = 90 - AZIMUTH_DEG * abs(sweep)
            return replace(
                view,
                azimuth_deg=view.azimuth_deg + turn_deg,
                elevation_deg=view.elevation_deg - ELEVATION_DEG * sweep,
                roll_deg=view.roll_deg - turn_deg,
            )
        orbit = replace(view, look_at_m=self.pivot_m).placed(view.position_m)
        orbit = replace(
            orbit,
            azimuth_deg=orbit.azimuth_deg + AZIMUTH_DEG * sweep,
            elevation_deg=orbit.elevation_deg + ELEVATION_DEG * abs(sweep),
        )
        return view.placed(orbit.position_m)

    def shaken(self, view: View, offset_m: NDArray[np.float64]) -> View:
        return view.carried(offset_m)
