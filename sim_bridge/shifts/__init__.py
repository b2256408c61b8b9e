"""Camera shifts by name, as `pose:` offsets, and joined with `+`."""

import re
from dataclasses import dataclass

import numpy as np

from movie_ros.core.errors import require_known
from movie_ros.core.settings import overridden, split_pairs
from sim_bridge.shifts import moves
from sim_bridge.shifts.view import Rig, View

SHIFTS: dict[str, moves.Move] = {
    "none": moves.unchanged,
    "novel": moves.novel,
    "moving": moves.moving,
    "shaking": moves.shaking,
    "fov": moves.wide_fov,
}


@dataclass(frozen=True)
class Shift:
    name: str
    parts: tuple[moves.Move, ...]

    def view_at(self, rig: Rig, step: int, rng: np.random.Generator) -> View:
        view = rig.training_view
        for move in self.parts:
            view = move(view, rig, step, rng)
        return view


def parse_shift(text: str) -> Shift:
    # Only a plus before a letter joins shifts, so `azimuth_deg=+30` stays a number.
    return Shift(text, tuple(_parse_move(part.strip()) for part in re.split(r"\+\s*(?=[A-Za-z])", text)))


def _parse_move(text: str) -> moves.Move:
    if text.startswith("pose:"):
        return overridden(moves.PoseOffset(), split_pairs(text.removeprefix("pose:").split(",")), "pose offset")
    require_known("shift", text, [*SHIFTS, "pose:azimuth_deg=30,..."])
    return SHIFTS[text]
