import numpy as np
import pytest

from movie_ros.adaptation.motion import shows_motion
from movie_ros.cell import read_cell
from movie_ros.core.pairing import Transition
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.robots.gamepad import Gamepad
from movie_ros.ros.collecting import described
from support import EXAMPLES

CELL = read_cell(EXAMPLES / "cells/realsense_xarm7.yaml")
ACTION = described(CELL.model_copy(update={"arm": CELL.arm.model_copy(update={"gripper": True})}), "job", "xyz").action
# From the drivers' own tables: the axes at rest, the right stick's up and down, and the left bumper.
PADS = {
    "xbox_wired": ([0, 0, 1, 0, 0, 1, 0, 0], 4, 4),
    "xbox_wireless": ([0, 0, 0, 0, 1, 1, 0, 0], 3, 4),
    "game_controller": ([0, 0, 0, 0, 1, 1], 3, 9),
}


@pytest.mark.parametrize("pad", PADS)
@pytest.mark.parametrize("layout", PADS)
def test_the_dead_mans_button_alone_never_moves_the_arm_and_the_right_layout_steers(layout, pad):
    gamepad, (axes, lift, bumper) = Gamepad(layout, ACTION), PADS[pad]
    held = np.arange(15) == bumper
    gamepad.hear(axes, np.zeros(15), 0.0)
    gamepad.hear(axes, held, 0.05)
    action = gamepad.action(0.06)
    assert action is None or not action[:3].any()
    if (layout, pad) == ("xbox_wired", "xbox_wireless"):
        assert "axis 4 is not centred" in gamepad.refusal
    if layout == pad:
        gamepad.hear(axes + 0.5 * (np.arange(len(axes)) == lift), held, 0.1)
        assert gamepad.action(0.11).tolist() == [0, 0, 0.5, 1]
        assert gamepad.action(0.4) is None


def test_a_trigger_that_reads_zero_until_it_is_first_pulled_is_refused_afterwards():
    gamepad = Gamepad("xbox_wired", ACTION)
    assert gamepad.hear([0] * 8, [1, 0, 0, 0, 0], 0.0) == ["start"]
    assert gamepad.hear(PADS["xbox_wireless"][0], [1, 0, 0, 0, 0], 0.05) == []
    gamepad.hear(PADS["xbox_wireless"][0], [0, 0, 0, 0, 1], 0.1)
    assert gamepad.action(0.1) is None


@pytest.mark.parametrize("spec", [ACTION, read_config(shipped_models()["robosuite-lift"]).action])
def test_a_gripper_that_is_held_is_not_motion(spec):
    def moves(speed, grips):
        actions = [np.float32([speed, *[0] * (spec.size - 2), grip]) for grip in grips]
        return shows_motion([Transition(None, action, None) for action in actions], spec)

    assert [moves(0, [1] * 4), moves(0, [-1] * 4), moves(0, [-1])] == [False] * 3
    assert [moves(0.3, [1] * 4), moves(0, [1, 1, -1, -1])] == [True] * 2
