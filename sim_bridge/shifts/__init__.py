"""Shifts by name, as `pose:` offsets or as `module:Class`, and joined with `+`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError, look_up
from movie_ros.core.plugins import is_plugin, load_plugin
from movie_ros.core.settings import overridden, split_list
from sim_bridge.shifts import distractions, moves
from sim_bridge.shifts.appearance import APPEARANCES, LEVELS, BackgroundVideo
from sim_bridge.shifts.base import Moment, Prop, Shift
from sim_bridge.shifts.look import Look
from sim_bridge.shifts.view import View

DEMO_KNOCK = "pose:azimuth_deg=40,roll_deg=70"
FOUR_SHIFTS = ("novel", "moving", "shaking", "fov")  # MoVie's
SHIFTS: dict[str, Shift] = {
    "none": Shift(),
    "novel": moves.Novel(),
    "moving": moves.Moving(),
    "shaking": moves.Shaking(),
    "fov": moves.WideFov(),
    "occluder": distractions.Occluder(),
    "clutter": distractions.Clutter(),
    "daylight": distractions.Daylight(),
    **APPEARANCES,
    **LEVELS,
}


@dataclass(frozen=True)
class NamedShift(Shift):
    """Its parts apply in order."""

    name: str
    parts: tuple[Shift, ...]

    def move(self, view: View, moment: Moment) -> View:
        for part in self.parts:
            view = part.move(view, moment)
        return view

    def dress(self, look: Look, moment: Moment) -> Look:
        for part in self.parts:
            look = part.dress(look, moment)
        return look

    def props(self, moment: Moment) -> list[Prop]:
        return [prop for part in self.parts for prop in part.props(moment)]

    def paint(self, frame: Frame, moment: Moment) -> Frame:
        for part in self.parts:
            frame = part.paint(frame, moment)
        return frame

    def block(self, depth_m: NDArray[np.float32], moment: Moment) -> NDArray[np.float32]:
        for part in self.parts:
            depth_m = part.block(depth_m, moment)
        return depth_m


def parse_shift(text: str, *, plugins: bool = True) -> NamedShift:
    """Without `plugins`, the text can neither import code nor read files."""
    # Only a plus before a letter joins shifts, so `azimuth_deg=+30` stays a number.
    parts = re.split(r"\+\s*(?=[A-Za-z])", text)
    return NamedShift(text, tuple(_parse_part(part.strip(), plugins) for part in parts))


def _parse_part(text: str, plugins: bool) -> Shift:
    if text.startswith("pose:"):
        return overridden(moves.PoseOffset(), split_list(text.removeprefix("pose:")), "pose offset")
    name, _, folder = text.partition(":folder=")
    if folder and isinstance(video := SHIFTS.get(name), BackgroundVideo):
        if not plugins:
            raise ConfigError(f"A folder of videos can be named only at the start. Use {name} by itself.")
        return video.from_folder(Path(folder))
    if not (plugins and is_plugin(text)):
        other_forms = "pose:azimuth_deg=30,... or module:Class" if plugins else "pose:azimuth_deg=30,..."
        return look_up("shift", text, SHIFTS, also=other_forms)
    if not issubclass(plugin := load_plugin("shift", text), Shift):
        raise ConfigError(f"The shift {text!r} must be a sim_bridge.Shift.")
    return plugin()
