"""The real SDK, against a control box of our own on loopback."""

import os
import socket
import threading
import time
from contextlib import closing, contextmanager

import mujoco
import numpy as np
import pytest
from xarm.core.config.x_config import XCONF

from movie_ros.core.errors import RobotError
from movie_ros.robots.kinematics import tool_place_m
from movie_ros.robots.settings import ArmSettings, JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.robots.xarm_sdk import SdkDriver, connect
from sim_bridge.standin.shadow_hand import shadow_joints
from sim_bridge.standin.xarm_controller import PORTS, XArmController
from sim_bridge.tasks import make_env

HOST = f"127.1.{os.getpid() // 250 % 250}.{os.getpid() % 250 + 1}"  # loopback, and no other test run's
ARM = ArmSettings(driver="sdk", ip=HOST, low_m=(0, -1, 0), high_m=(1, 1, 1), home_m=(0.3, 0, 0.1), gripper=True)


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
    assert (joints["THJ0"].sign, joints["WRJ1"].topic) == (-1, "/lh_wr_trajectory_controller/joint_trajectory")
    assert sum(joint.topic == "/lh_trajectory_controller/joint_trajectory" for joint in joints.values()) == 22


def test_the_presets_signs_follow_from_the_two_hands_axes():
    with closing(make_env("adroit-door")) as env:
        by_axes = shadow_joints(env.model)
    preset = joint_map(JointSettings(preset="shadow_right"))
    assert by_axes == {name: (joint.name.removeprefix("rh_"), joint.sign) for name, joint in preset.items()}
    assert {name for name, (_, sign) in by_axes.items() if sign < 0} == {"FFJ3", "MFJ3", "THJ1", "THJ0"}


def until(condition):
    deadline_s = time.monotonic() + 60
    while not (outcome := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.005)
    return outcome


@pytest.fixture
def connected(monkeypatch):
    monkeypatch.setattr(socket, "setdefaulttimeout", lambda _: None)  # the SDK would set it for every later test
    for name in ("COMMAND_LIFE_S", "GRIPPER_SILENT_S", "START_S"):  # a busy machine must not trip them
        monkeypatch.setattr(f"movie_ros.robots.xarm_sdk.{name}", 30.0)

    @contextmanager
    def connect_to_box(gripper=True, **box_options):
        box, done = XArmController(HOST, (0, PORTS[1]), **box_options), threading.Event()
        monkeypatch.setattr(XCONF.SocketConf, "TCP_CONTROL_PORT", box.ports[0])  # its own, 502, needs root

        def report():
            while not done.wait(0.01):
                box.report([0.0] * 7)

        threading.Thread(target=report, daemon=True).start()
        settings = ARM.model_copy(update={"gripper": gripper})
        try:
            with closing(SdkDriver(settings, connect(settings))) as driver:
                yield box, driver
        finally:
            done.set()
            box.close()

    return connect_to_box


def test_velocities_arrive_in_metres_and_expire_and_the_gripper_is_read_and_moved(connected, monkeypatch):
    with connected() as (box, driver):
        channels = until(lambda: driver.reading).channels
        assert [channels[name] for name in ("tcp_x", "tcp_z", "gripper")] == pytest.approx([0.206, -0.0515, 1])
        driver.start()
        driver.send(np.array([0.1, -0.02, 0, 0.5]))
        until(lambda: np.allclose(box.velocity_m_s, [0.1, -0.02, 0]))
        until(lambda: driver.reading.channels["gripper"] == 0.5)
        monkeypatch.setattr("movie_ros.robots.xarm_sdk.COMMAND_LIFE_S", 0.1)
        driver.send(np.array([0.1, 0, 0, 0.47]))
        until(lambda: not box.velocity_m_s.any())
        assert (box.gripper_pulses, driver.fault()) == (425, None)


@pytest.mark.parametrize(
    ("version", "error_code", "words"),
    [
        ("7,7,XS1305,AC1303,v1.7.9", 0, "1.7.9 a velocity never expires"),
        ("6,6,XI1305,AC1303,v2.4.0", 0, "has 6 joints"),
        ("7,7,XS1305,AC1303,v2.4.0", 2, "emergency stop"),
    ],
)
def test_an_unsafe_arm_is_not_started_and_no_error_is_cleared_unasked(version, error_code, words, connected):
    with connected(version=version) as (box, driver):
        box.fail(error_code)
        with pytest.raises(RobotError, match=words):
            driver.start()
        assert (box.motors_on, box.error_code) == (False, error_code)


def test_an_arm_that_refuses_a_call_is_not_started(connected, monkeypatch):
    with connected() as (box, driver):
        monkeypatch.setattr("xarm.wrapper.XArmAPI.set_mode", lambda api, mode: 9)
        with pytest.raises(RobotError, match="set_mode with code 9"):
            driver.start()
        assert box.state > 3


@pytest.mark.parametrize("gripper", [False, True])
def test_each_of_the_controllers_faults_is_named_and_can_be_cleared(gripper, connected):
    with connected(gripper) as (box, driver):
        faults = {
            "error 31 (collision)": lambda: box.fail(31),
            "error 1 (emergency stop)": lambda: box.fail(1),
            "paused (state 3)": lambda: setattr(box, "state", 3),
            "stopped (state 4)": lambda: setattr(box, "state", 4),
            "in mode 2": lambda: setattr(box, "mode", 2),
            "gripper reports error 15" if gripper else "connection": (
                (lambda: setattr(box, "gripper_error_code", 15)) if gripper else box.hang_up
            ),
        }
        for words, cause in faults.items():
            driver.start()
            assert driver.fault() is None
            cause()
            until(lambda words=words: words in (driver.fault() or ""))
            driver.clear()
        driver.start()
        driver.send(np.array([0.1, 0, 0, 0.0]))
        until(lambda: box.velocity_m_s.any() and box.gripper_pulses == (0 if gripper else 850))


def test_a_pause_stays_a_fault_after_the_arm_is_resumed_and_holds_no_goal_for_later(connected):
    with connected() as (box, driver):
        driver.start()
        box.state = 3
        until(driver.fault)
        reading = driver.reading
        driver.send(np.array([0, 0, 0, 0.0]))
        until(lambda: driver.reading.arrived_s > reading.arrived_s + 0.3)
        box.state = 2
        until(lambda: driver.reading.arrived_s > reading.arrived_s + 0.6)
        assert (driver.fault() is not None, box.gripper_pulses) == (True, 850)


def test_velocities_go_on_while_the_gripper_hangs_and_its_failure_is_a_fault(connected, monkeypatch):
    asked, released = threading.Event(), threading.Event()

    def hang(*_, **options):
        asked.set()
        released.wait()
        raise OSError("no gripper")

    monkeypatch.setattr("xarm.wrapper.XArmAPI.set_gripper_position", hang)
    with connected() as (box, driver):
        driver.start()
        driver.send(np.array([0, 0, 0, 0.0]))
        until(asked.is_set)
        driver.send(np.array([0.1, 0, 0, 0.0]))
        until(lambda: box.velocity_m_s.any())
        released.set()
        assert "no gripper" in until(driver.fault)
