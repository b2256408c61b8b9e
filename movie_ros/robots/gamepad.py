"""What a person at a gamepad asks of an arm."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from movie_ros.core.environment import Vector
from movie_ros.core.specs import ActionSpec

MARK_BUTTONS = ("start", "success", "failure", "discard")  # A, B, X and Y, which every layout numbers from 0
CENTRED = 0.15  # of a stick's travel
SILENT_AFTER_S = 0.2  # four missed repeats at 20 Hz: the pad may be unplugged with its button held


@dataclass(frozen=True)
class Layout:
    sticks: dict[str, int]  # by the model's axis
    dead_man_button: int
    grip_button: int
    cross_buttons: dict[str, tuple[int, int]] = field(default_factory=dict)  # plus and minus, where it is no axis


# The Xbox pads are as `joy_node` numbers them. `game_controller_node` numbers every pad alike.
LEFT_STICK = {"tcp_vx": 1, "tcp_vy": 0}
CROSS = {"tcp_wx": 6, "tcp_wy": 7}
LAYOUTS = {
    "xbox_wired": Layout(LEFT_STICK | CROSS | {"tcp_vz": 4, "tcp_wz": 3}, dead_man_button=4, grip_button=5),
    "xbox_wireless": Layout(LEFT_STICK | CROSS | {"tcp_vz": 3, "tcp_wz": 2}, dead_man_button=4, grip_button=5),
    "game_controller": Layout(
        LEFT_STICK | {"tcp_vz": 3, "tcp_wz": 2},
        dead_man_button=9,
        grip_button=10,
        cross_buttons={"tcp_wx": (13, 14), "tcp_wy": (11, 12)},
    ),
}


class Gamepad:
    """The sticks count only once they have been seen centred, for each press of the dead man's button.

    Under a wrong layout a trigger, which rests at one end, takes a stick's place. So it never moves the arm.
    """

    def __init__(self, layout: str, action: ActionSpec) -> None:
        self._layout_name = layout
        self._layout = LAYOUTS[layout]
        self._names = [axis.name for axis in action.axes]
        self._sticks: dict[str, float] = {}
        self._pressed: set[int] = set()
        self._heard_s = -np.inf
        self._armed = False
        self.refusal: str | None = None

    def hear(self, axes: Sequence[float], buttons: Sequence[int], now_s: float) -> list[str]:
        """Returns the marks whose buttons have just gone down."""
        before = self._pressed
        self._pressed = {number for number, down in enumerate(buttons) if down}
        numbers = {name: self._layout.sticks[name] for name in self._names if name in self._layout.sticks}
        self._sticks = {name: axes[number] if number < len(axes) else np.nan for name, number in numbers.items()}
        off_centre = [numbers[name] for name, travel in self._sticks.items() if not abs(travel) < CENTRED]
        held = self._layout.dead_man_button in self._pressed
        still_armed = self._armed and held and now_s - self._heard_s <= SILENT_AFTER_S
        self._armed = still_armed or not off_centre
        self._heard_s = now_s
        self.refusal = None
        if held and not self._armed:
            self.refusal = (
                f"The pad's axis {off_centre[0]} is not centred. Let go of the sticks. If that does not help, "
                f"gamepad.layout is not {self._layout_name}: choose from {', '.join(LAYOUTS)}."
            )
        return [mark for number, mark in enumerate(MARK_BUTTONS) if number in self._pressed - before]

    def action(self, now_s: float) -> Vector | None:
        """In [-1, 1], or `None` while the dead man's button is not held or the pad is silent."""
        held = self._layout.dead_man_button in self._pressed
        if not (held and self._armed) or now_s - self._heard_s > SILENT_AFTER_S:
            return None
        travels = self._sticks | {"gripper": -1.0 if self._layout.grip_button in self._pressed else 1.0}
        for name, (plus, minus) in self._layout.cross_buttons.items():
            travels[name] = float(plus in self._pressed) - float(minus in self._pressed)
        return np.array([travels[name] for name in self._names], np.float32)
