"""Our drivers against real rclpy nodes that have the vendors' names and types, in this process.

pip has no moveit_msgs, xarm_msgs or control_msgs. The tests that need one run where a workspace with it is sourced.
"""

import queue
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from harness import PATIENCE_S, messages
from local_graph import local_graph
from movie_ros import ConfigError
from movie_ros.camera.settings import SourceSettings
from movie_ros.core.errors import RobotError
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.robots.driver import Duty
from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.settings import ArmSettings, JointSettings
from movie_ros.ros.camera_source import CameraSource
from movie_ros.ros.node import ServingNode
from movie_ros.ros.servo import ServoDriver
from movie_ros.ros.trajectory import TrajectoryDriver
from support import XARM7_ORIGINS_M, urdf

from geometry_msgs.msg import TwistStamped  # isort: skip
from rclpy.action import ActionServer  # isort: skip
from rclpy.parameter import Parameter  # isort: skip
from rclpy.task import Future  # isort: skip
from rosgraph_msgs.msg import Clock  # isort: skip
from sensor_msgs.msg import Image, JointState  # isort: skip
from std_msgs.msg import Int8  # isort: skip
from std_srvs.srv import SetBool  # isort: skip
from trajectory_msgs.msg import JointTrajectory  # isort: skip

POSE_RAD = dict(zip(JOINT_NAMES, (0, -0.5, 0, 0.9, 0, 1.4, 0), strict=True))
BOX = {"driver": "servo", "low_m": (0, -1, 0), "high_m": (1, 1, 1), "home_m": (0.3, 0, 0.1)}


class Servo(ServingNode):
    """With the arm's driver. It spins on a thread of its own, since `start` waits for its answers."""

    def __init__(self):
        super().__init__("servo_server")
        self.twists, self.positions, self.lag_ns = [], dict(POSE_RAD), 0
        self.declare_parameter("moveit_servo.command_in_type", "speed_units")
        self.declare_parameter("moveit_servo.command_out_topic", "/xarm7_traj_controller/joint_trajectory")
        self.declare_parameter("robot_description", urdf(XARM7_ORIGINS_M))
        self.create_publisher(JointTrajectory, "/xarm7_traj_controller/joint_trajectory", 1)
        self.create_subscription(TwistStamped, "~/delta_twist_cmds", self.twists.append, 10)
        self.states = self.create_publisher(JointState, "/xarm/joint_states", 5)
        self.every(0.05, lambda: self.tell(self.positions))

    def as_humble(self):
        self.offer("~/start_servo", lambda: "")
        self.statuses = self.create_publisher(Int8, "~/status", 1)

    def tell(self, positions):
        stamped = messages.header(self.get_clock().now().nanoseconds - self.lag_ns)
        self.states.publish(
            JointState(header=stamped, name=list(positions), position=list(map(float, positions.values())))
        )


@pytest.fixture
def ros(monkeypatch):
    with local_graph(monkeypatch) as local:
        yield local


@contextmanager
def spinning(node):
    done = threading.Event()
    thread = threading.Thread(target=node.run, args=(done.is_set,))
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        node.spinner.shutdown()
        node.destroy_node()


def arm_driver(node, state_names=(), dry_run=False, **settings):
    duty = Duty(timeout_s=2, min_state_hz=22.5, state_names=state_names, dry_run=dry_run)
    return ServoDriver(node, ArmSettings(**BOX, **{"robot_states_topic": "", **settings}), duty)


def says(ros, driver, words):
    ros.until(lambda: words in (driver.obstacle() or "nothing"))


def test_humbles_servo_is_driven_only_while_nothing_else_does_and_its_settings_fit(ros):
    node, rival = ros.node("robot"), ros.node("joy_to_servo_node")
    driver = arm_driver(node)
    says(ros, driver, "Nothing listens on /servo_server/delta_twist_cmds")
    servo = Servo()
    servo.as_humble()
    with spinning(servo):
        says(ros, driver, "nothing")
        driver.start()
        ros.until(lambda: driver.send(np.array([0.1, 0, 0, np.nan])) or servo.twists)
        assert "/xarm/joint_states comes at less than" in ros.until(driver.watch.warning)

        for topic in ("/servo_server/delta_twist_cmds", "/servo_server/delta_joint_cmds"):
            publisher = rival.create_publisher(TwistStamped, topic, 1)
            says(ros, driver, f"{topic} is also published by /joy_to_servo_node")
            with pytest.raises(RobotError, match=r"xarm_servo\.launch\.py"):
                driver.start()
            rival.destroy_publisher(publisher)
        publisher = rival.create_publisher(JointTrajectory, "/xarm7_traj_controller/joint_trajectory", 1)
        says(ros, driver, "joint_trajectory is also published by /joy_to_servo_node")
        rival.destroy_publisher(publisher)
        says(ros, driver, "nothing")

        servo.set_parameters([Parameter("moveit_servo.command_in_type", value="unitless")])
        with pytest.raises(RobotError, match="speed_units"):
            driver.start()
        servo.set_parameters([Parameter("moveit_servo.command_in_type", value="speed_units")])
        servo.lag_ns = 30 * 10**9
        says(ros, driver, "stamped by another clock")
        servo.lag_ns = 0
        says(ros, driver, "nothing")

        ros.until(lambda: servo.statuses.publish(Int8(data=3)) or driver.reading.slowed)
        assert driver.fault() is None
        assert "a collision" in ros.until(lambda: servo.statuses.publish(Int8(data=4)) or driver.fault())
        servo.positions = {name: angle for name, angle in POSE_RAD.items() if name != "joint3"}
        says(ros, driver, "No joint state comes for joint3 any more")


def test_a_dry_run_is_no_publisher_and_a_wrong_robot_states_topic_is_named(ros):
    driver = arm_driver(ros.node("robot"), dry_run=True, robot_states_topic="/ufactory/robot_states")
    servo = Servo()
    servo.as_humble()
    with spinning(servo):
        says(ros, driver, "Nothing publishes /ufactory/robot_states. Start its driver, or correct arm.robot_states_")
        assert servo.count_publishers("/servo_server/delta_twist_cmds") == 0


def test_twists_are_stamped_by_simulated_time_if_servo_runs_on_it(ros):
    servo, node, simulated = Servo(), ros.node("robot"), ros.node("simulated_robot")
    servo.as_humble()
    for one in (servo, simulated):
        one.set_parameters([Parameter("use_sim_time", value=True)])
    clock = node.create_publisher(Clock, "/clock", 1)
    node.every(0.02, lambda: clock.publish(Clock(clock=messages.header(7 * 10**9).stamp)))
    with spinning(servo):
        says(ros, arm_driver(node, dry_run=True), "Launch with use_sim_time:=true")
        driver = arm_driver(simulated)
        ros.until(lambda: simulated.get_clock().now().nanoseconds and not driver.obstacle())
        driver.start()
        ros.until(lambda: driver.send(np.array([0.1, 0, 0, np.nan])) or servo.twists)
    assert messages.stamp_ns(servo.twists[0]) == 7 * 10**9


def test_jazzys_servo_is_started_and_its_status_and_the_controllers_state_are_heard(ros):
    services, statuses = pytest.importorskip("moveit_msgs.srv"), pytest.importorskip("moveit_msgs.msg")
    robot_message = pytest.importorskip("xarm_msgs.msg").RobotMsg
    servo, requests, state = Servo(), [], {"state": 2, "mode": 1}

    def agree(request, response):
        requests.append(request)
        response.success = True
        return response

    servo.create_service(services.ServoCommandType, "~/switch_command_type", agree)
    servo.create_service(SetBool, "~/pause_servo", agree)
    status = servo.create_publisher(statuses.ServoStatus, "~/status", 1)
    states = servo.create_publisher(robot_message, "/xarm/robot_states", 1)
    servo.every(0.05, lambda: state and states.publish(robot_message(**state)))
    driver = arm_driver(ros.node("robot"), robot_states_topic="/xarm/robot_states")
    with spinning(servo):
        says(ros, driver, "nothing")
        driver.start()
        assert (requests[0].command_type, requests[1].data) == (services.ServoCommandType.Request.TWIST, False)
        assert "invalid" in ros.until(lambda: status.publish(statuses.ServoStatus(code=-1)) or driver.fault())
        for fields, words in (
            ({"state": 3, "mode": 1}, "paused"),
            ({"state": 2, "mode": 2}, "in mode 2"),
            ({"state": 4, "mode": 1, "err": 1}, "emergency stop"),
            ({"state": 2, "mode": 1, "angle": [0.0] * 6}, "has 6 joints"),
            ({"state": 2, "mode": 1}, "nothing"),
            ({}, "/xarm/robot_states is silent"),
        ):
            state = fields
            says(ros, driver, words)


def test_gripper_goals_go_one_at_a_time_and_its_joint_has_an_age_of_its_own(ros):
    action = pytest.importorskip("control_msgs.action").GripperCommand
    servo, goals, endings = Servo(), [], queue.Queue()
    servo.as_humble()

    async def execute(handle):
        goals.append(handle.request.command.position)
        endings.put(ending := Future(executor=servo.spinner))
        getattr(handle, await ending)()
        return action.Result()

    def end(how):
        endings.get(timeout=PATIENCE_S).set_result(how)
        servo.spinner.wake()

    ActionServer(servo, action, "/xarm_gripper/gripper_action", execute)
    driver = arm_driver(ros.node("robot"), state_names=("gripper",), gripper=True)
    with spinning(servo):
        says(ros, driver, "No joint state has come for drive_joint")
        assert ros.until(lambda: servo.tell({"drive_joint": 0.425}) or driver.reading).channels["gripper"] == 0.5
        says(ros, driver, "nothing")
        driver.start()
        ros.until(lambda: driver.send(np.zeros(4)) or goals)
        count = len(servo.twists)
        ros.until(lambda: driver.send(np.array([0, 0, 0, 1.0])) or len(servo.twists) > count + 20)
        assert goals == [0.85]
        end("succeed")
        ros.until(lambda: driver.send(np.array([0, 0, 0, 1.0])) or goals == [0.85, 0])
        end("abort")
        ros.until(lambda: "aborted" in (driver.fault() or ""))

        servo.positions = {**POSE_RAD, "drive_joint": 0}
        ros.until(lambda: driver.reading.channels["gripper"] == 1)
        servo.positions = POSE_RAD
        says(ros, driver, "No joint state comes for drive_joint any more")


def test_a_hands_rivals_are_named(ros):
    config = read_config(shipped_models()["adroit-pen"])
    settings = JointSettings(preset="shadow_right")
    driver = TrajectoryDriver(ros.node("robot"), settings, config.observation, config.action)
    hand, rival = ros.node("hand"), ros.node("rival")
    says(ros, driver, "Nothing listens on /rh_trajectory_controller/joint_trajectory")
    for name in ("rh", "rh_wr"):
        hand.create_subscription(JointTrajectory, f"/{name}_trajectory_controller/joint_trajectory", print, 1)
    for node, angle_rad in ((hand, 1.2), (rival, 0.0)):
        states, state = node.create_publisher(JointState, "/joint_states", 1), JointState(name=["rh_FFJ3"])
        state.position = [angle_rad]
        node.every(0.02, lambda states=states, state=state: states.publish(state))
    says(ros, driver, "has rh_FFJ3 jumping faster than it can move: /hand and /rival publish it")
    rival.create_publisher(JointTrajectory, "/rh_wr_trajectory_controller/joint_trajectory", 1)
    says(ros, driver, "/rh_wr_trajectory_controller/joint_trajectory is also published by /rival")


def test_a_cameras_steady_lag_a_second_camera_and_our_own_output_are_named(ros):
    node, camera, second = map(ros.node, ("camera", "webcam", "second"))
    pictures = []
    source = CameraSource(node, SourceSettings(source="/image_raw"), lambda one, _: pictures.append(one), print)
    images = camera.create_publisher(Image, "/image_raw", 1)
    camera.every(0.03, lambda: images.publish(Image(header=messages.header(time.time_ns() - 350_000_000))))
    ros.until(lambda: "are 0.35 s behind our clock" in (source.watch.warning() or ""))
    second.create_publisher(Image, "/image_raw", 1)
    ros.until(lambda: source.silent)
    assert (bool(pictures), source.why_silent()) == (True, "/second and /webcam publish /image_raw. Stop all but one.")
    with pytest.raises(ConfigError, match=r"camera\.source is /image_raw, which is our own output"):
        source.watch.commands("image_raw")
