"""ViGMO's appearance shifts. Each is drawn afresh for every episode."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim_bridge.shifts.base import Moment, Shift
from sim_bridge.shifts.look import Look, Rgb
from sim_bridge.shifts.videos import VideoFolder, waves
from sim_bridge.shifts.view import View

TINT_RANGES = 0.1, 0.4  # the paper shows its ranges only in a figure
FOCUS_RANGES_M = 0.08, 0.15
LIGHT_AZIMUTHS_RAD = np.pi / 6, np.pi / 3
LIGHT_TURNS_RAD_PER_STEP = np.pi / 200, np.pi / 100
PRESETS = 10


@dataclass(frozen=True)
class Appearance(Shift):
    hard: bool

    def _tint(self, rng: np.random.Generator) -> Rgb:
        red, green, blue = TINT_RANGES[self.hard] * rng.uniform(-1, 1, 3)
        return red, green, blue

    def _rng(self, moment: Moment) -> np.random.Generator:
        """Joined shifts draw apart."""
        return np.random.default_rng([moment.episode_seed, *type(self).__name__.encode()])


class BackgroundColor(Appearance):
    def dress(self, look: Look, moment: Moment) -> Look:
        rng = self._rng(moment)
        return replace(look, sky_tint=self._tint(rng), ground_tint=self._tint(rng))


class ObjectColor(Appearance):
    def dress(self, look: Look, moment: Moment) -> Look:
        return replace(look, robot_tint=self._tint(self._rng(moment)))


class LightColor(Appearance):
    def dress(self, look: Look, moment: Moment) -> Look:
        return replace(look, light_tint=self._tint(self._rng(moment)))


class CamPos(Appearance):
    def move(self, view: View, moment: Moment) -> View:
        return view.carried(np.full(3, FOCUS_RANGES_M[self.hard] * self._rng(moment).uniform(-1, 1)))


class LightPosition(Appearance):
    def dress(self, look: Look, moment: Moment) -> Look:
        inclination_rad, azimuth_rad = self._rng(moment).normal([0, LIGHT_AZIMUTHS_RAD[self.hard]])
        azimuth_rad += self._turn_rad(moment)
        outward = np.sin(inclination_rad)
        direction = outward * np.cos(azimuth_rad), outward * np.sin(azimuth_rad), np.cos(inclination_rad)
        return replace(look, light_direction=direction)

    def _turn_rad(self, moment: Moment) -> float:
        return 0.0


class MovingLight(LightPosition):
    def _turn_rad(self, moment: Moment) -> float:
        return LIGHT_TURNS_RAD_PER_STEP[self.hard] * moment.step


@dataclass(frozen=True)
class BackgroundVideo(Appearance):
    videos: VideoFolder | None = None

    def from_folder(self, folder: Path) -> "BackgroundVideo":
        return replace(self, videos=VideoFolder(folder))

    def dress(self, look: Look, moment: Moment) -> Look:
        frame_of = self.videos.frame if self.videos else waves
        return replace(look, backdrop=frame_of(self._rng(moment), moment.step), backdrop_hides_ground=self.hard)


@dataclass(frozen=True)
class Level(Shift):
    """After RL-ViGen's three levels for robosuite: one of ten fixed mixtures of the hard shifts."""

    kinds: tuple[type[Appearance], ...]

    def dress(self, look: Look, moment: Moment) -> Look:
        preset = replace(moment, episode_seed=moment.episode_seed % PRESETS)
        for kind in self.kinds:
            look = kind(hard=True).dress(look, preset)
        return look


LEVELS: dict[str, Shift] = {
    "scene_easy": Level((BackgroundColor, LightColor, LightPosition)),
    "scene_hard": Level((BackgroundColor, LightColor, MovingLight, ObjectColor)),
    "scene_extreme": Level((BackgroundColor, LightColor, MovingLight, BackgroundVideo)),
}
KINDS = {
    "background_color": BackgroundColor,
    "object_color": ObjectColor,
    "light_color": LightColor,
    "cam_pos": CamPos,
    "background_video": BackgroundVideo,
    "light_position": LightPosition,
    "moving_light": MovingLight,
}
APPEARANCES: dict[str, Shift] = {
    f"{name}_{level}": kind(hard=level == "hard") for name, kind in KINDS.items() for level in ("easy", "hard")
}
