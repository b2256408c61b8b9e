"""The SDK is a mock with the vendor's own signatures. It connects to nothing."""

import queue
import threading
from contextlib import closing
from unittest.mock import create_autospec

import mujoco
import numpy as np
import pytest
from xarm.wrapper import XArmAPI

from movie_ros.core.errors import RobotError
from movie_ros.robots.kinematics import tool_place_m
from movie_ros.robots.settings import ArmSettings, JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.robots.xarm_sdk import SdkDriver
from sim_bridge.tasks import make_env

ARM = ArmSettings(driver="sdk", ip="127.0.0.1", low_m=(0, -1, 0), high_m=(1, 1, 1), home_m=(0.3, 0, 0.1), gripper=True)


def test_kinematics_agree_with_the_published_pose_and_with_mujoco():
    assert tool_place_m([0] * 7, (0, 0, 0)) == pytest.approx([0.206, 0, 0.1205])
    with closing(make_env("xarm-reach")) as env:
        for angles_rad in np.random.default_rng(0).uniform(-2, 2, (10, 7)):
            env.data.qpos[:7] = angles_rad
            mujoco.mj_kinematics(env.model, env.data)
            assert tool_place_m(angles_rad, ARM.tool_m) == pytest.approx(env.data.site("tcp").xpos, abs=1e-4)


def test_adroits_joints_reach_shadows_by_the_next_number():
    joints = joint_map(JointSettings(preset="shadow_left"))
    names = {name: joints[name].name for name in ("WRJ0", "FFJ3", "LFJ4", "THJ0")}
    assert names == {"WRJ0": "lh_WRJ1", "FFJ3": "lh_FFJ4", "LFJ4": "lh_LFJ5", "THJ0": "lh_THJ1"}
    assert (joints["THJ0"].sign, joints["WRJ1"].topic) == (-1, "/lh_wr_trajectory_controller/command")
    assert sum(joint.topic == "/lh_trajectory_controller/command" for joint in joints.values()) == 22


@pytest.fixture
def api():
    api = create_autospec(XArmAPI, instance=True)
    api.configure_mock(version_number=(2, 4, 0), error_code=0, state=2, connected=True)
    for name in (
        "motion_enable",
        "set_mode",
        "set_state",
        *(f"set_gripper_{one}" for one in ("mode", "enable", "speed")),
    ):
        getattr(api, name).return_value = 0
    api.get_gripper_position.return_value = 0, 425
    api.velocities, api.grips = queue.Queue(), queue.Queue()
    api.vc_set_cartesian_velocity.side_effect = lambda speeds, duration: api.velocities.put((speeds, duration))
    api.set_gripper_position.side_effect = lambda pulses, **options: api.grips.put((pulses, options))
    return api


def test_velocities_go_in_millimetres_and_expire_while_the_gripper_hangs(api, monkeypatch):
    monkeypatch.setattr("movie_ros.robots.xarm_sdk.time.monotonic", lambda: 0.0)
    released = threading.Event()
    api.set_gripper_position.side_effect = lambda pulses, **options: (
        api.grips.put((pulses, options)) or not released.wait()
    )
    with closing(SdkDriver(ARM, api)) as driver:
        driver.start()
        started = [(name, *arguments) for name, arguments, _ in api.method_calls if name.startswith(("motion", "set_"))]
        assert started[:3] == [("motion_enable", True), ("set_mode", 5), ("set_state", 0)]
        driver.send(np.array([0.1, -0.02, 0, 1.0]))
        assert api.velocities.get(timeout=60) == ([100, -20, 0, 0, 0, 0], 0.1)
        assert api.grips.get(timeout=60) == (850, {"wait": False, "wait_motion": False})
        driver.send(np.array([0, 0, 0, 0.97]))
        assert api.velocities.get(timeout=60)[0] == [0] * 6
        released.set()
    assert api.grips.empty()
    api.register_report_location_callback.call_args.args[0]({"joints": [0.0] * 7})
    assert [driver.reading.channels[name] for name in ("tcp_x", "tcp_z", "gripper")] == pytest.approx(
        [0.206, -0.0515, 0.5]
    )
    api.clean_error.assert_not_called()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version_number": (1, 7, 9)}, "1.7.9 a velocity never expires"),
        ({"error_code": 2}, "emergency stop"),
        ({"set_mode.return_value": 9}, "set_mode with code 9"),
    ],
)
def test_an_unsafe_arm_is_not_started_and_no_error_is_cleared_unasked(change, words, api):
    api.configure_mock(**change)
    with closing(SdkDriver(ARM, api)) as driver, pytest.raises(RobotError, match=words):
        driver.start()
    api.set_state.assert_not_called()
    api.clean_error.assert_not_called()


@pytest.mark.parametrize(
    ("change", "words"),
    [({"error_code": 31}, "31 (collision)"), ({"state": 4}, "stopped"), ({"connected": False}, "lost")],
)
def test_the_controllers_faults_are_named(change, words, api):
    with closing(SdkDriver(ARM, api)) as driver:
        assert driver.fault() is None
        api.configure_mock(**change)
        assert words in driver.fault()
