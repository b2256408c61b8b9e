"""Servo's statuses and parameters, and a gripper's goals, as the vendors' sources have them."""

import re

import pytest

from movie_ros.robots import servo_rules
from movie_ros.robots.gripper_goals import GripperGoals
from support import XARM7_ORIGINS_M, urdf

PANDA_ORIGINS_M = "0 0 0.333", "0 0 0", "0 -0.316 0", "0.0825 0 0", "-0.0825 0.384 0", "0 0 0", "0.088 0 0"


@pytest.mark.parametrize(("type_name", "halting"), [("Int8", {-1, 2, 4, 5, 7}), ("ServoStatus", {-1, 2, 5, 6, 7})])
def test_every_status_but_those_that_only_slow_the_arm_is_a_halt(type_name, halting):
    assert {code for code in range(-1, 8) if servo_rules.halt_of(type_name, code)} == halting


@pytest.mark.parametrize(
    ("told", "prefix", "words"),
    [
        ({"moveit_servo.command_in_type": "unitless"}, "", "Set its command_in_type to speed_units"),
        ({"moveit_servo.incoming_command_timeout": 5.0}, "", "for 5 s if we died"),
        ({"use_sim_time": True}, "", "use_sim_time:=true"),
        ({"robot_description": urdf(PANDA_ORIGINS_M, "panda_")}, "panda_", "panda_joint1 .* not where an xArm7's is"),
        ({"robot_description": urdf(XARM7_ORIGINS_M[:6])}, "", "joint7 is missing"),
        ({"robot_description": "<robot"}, "", "no URDF"),
    ],
)
def test_an_unfit_servo_is_named(told, prefix, words):
    assert re.search(words, servo_rules.unfit_parameter(told, prefix, sim_time=False))


def test_xarm_ros2s_own_settings_are_fit():
    told = {
        "moveit_servo.command_in_type": "speed_units",
        "moveit_servo.incoming_command_timeout": 0.2,
        "use_sim_time": False,
        "robot_description": urdf(XARM7_ORIGINS_M, "L_"),
    }
    assert servo_rules.unfit_parameter(told, "L_", sim_time=False) is None


def test_a_gripper_has_one_goal_at_a_time_and_a_grasp_is_no_fault():
    goals = GripperGoals()
    assert [goals.due(opening, 0) for opening in (float("nan"), 0, 1)] == [False, True, False]
    goals.answered(accepted=True)
    assert (goals.due(1, 1), goals.fault(1, joint_heard_s=0.9)) == (False, None)
    goals.ended(6, stalled=True)
    assert (goals.fault(100, joint_heard_s=0.9), goals.due(0.05, 100), goals.due(1, 100)) == (None, False, True)


@pytest.mark.parametrize(
    ("accepted", "status", "now_s", "joint_heard_s", "words"),
    [
        (None, None, 2, 2, "has not answered"),
        (False, None, 0, 0, "rejected"),
        (True, None, 13, 13, "has not finished"),
        (True, None, 2, -5, "no joint state comes"),
        (True, 5, 0, 0, "cancelled"),
        (True, 6, 0, 0, "aborted"),
    ],
)
def test_a_goal_that_goes_wrong_is_a_fault(accepted, status, now_s, joint_heard_s, words):
    goals = GripperGoals()
    goals.due(0, 0)
    if accepted is not None:
        goals.answered(accepted=accepted)
    if status:
        goals.ended(status, stalled=False)
    assert (words in goals.fault(now_s, joint_heard_s), goals.due(1, now_s)) == (True, False)
