"""An xArm through MoveIt Servo, as xarm_ros2 sets it up, on Humble or Jazzy."""

import pkgutil
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from movie_ros.core.errors import RobotError
from movie_ros.robots.driver import Channels, Reading
from movie_ros.robots.kinematics import JOINT_NAMES, arm_channels
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings
from movie_ros.robots.xarm_sdk import GRIPPER_PERIOD_S, GRIPPER_STEP, controller_fault
from movie_ros.ros import messages
from movie_ros.ros.joint_states import JointStates
from movie_ros.ros.node import ReportingNode

CALL_TIMEOUT_S = 3.0
CLOSED_RAD = 0.85  # of the gripper's drive_joint; zero is open
# Whichever of these the Servo node offers, with its request. Humble has the first and Jazzy the other two.
START_CALLS: dict[tuple[str, str], dict[str, object]] = {
    ("start_servo", "std_srvs/srv/Trigger"): {},
    ("switch_command_type", "moveit_msgs/srv/ServoCommandType"): {"command_type": 1},
    ("pause_servo", "std_srvs/srv/SetBool"): {"data": False},
}
# The two releases number their codes differently.
HALTS = {
    "Int8": {2: "a singularity", 4: "a collision", 5: "a joint bound"},
    "ServoStatus": {2: "a singularity", 5: "a collision", 6: "a joint bound"},
}


def _interface(type_name: str) -> Any:
    package, kind, name = type_name.split("/")
    try:
        return pkgutil.resolve_name(f"{package}.{kind}:{name}")
    except ImportError:
        raise RobotError(f"This robot needs the ROS package {package}. Source the workspace that has it.") from None


class ServoDriver:
    def __init__(self, node: ReportingNode, settings: ArmSettings) -> None:
        self._node, self._settings = node, settings
        self._servo = node.resolve_topic_name(settings.servo_node)
        self._twists = node.create_publisher(TwistStamped, f"{self._servo}/delta_twist_cmds", 1)
        self._joint_names = [settings.joint_prefix + name for name in JOINT_NAMES]
        self.states = JointStates(node, [settings.joint_states_topic], self._joint_names, self._channels)
        self._followed: set[str] = set()
        self._halt: str | None = None
        self._controller_fault: str | None = None
        self._gripper: Any = None
        self._opening, self._gripped_at_s = np.nan, 0.0

    @property
    def reading(self) -> Reading | None:
        return self.states.reading()

    def start(self) -> None:
        if not self._twists.get_subscription_count():
            raise RobotError(f"Nothing listens on {self._twists.topic_name}. Start Servo, or correct arm.servo_node.")
        offered = dict(self._node.get_service_names_and_types())
        calls = [call for call in START_CALLS if call[1] in offered.get(f"{self._servo}/{call[0]}", ())]
        if all(name == "pause_servo" for name, _ in calls):
            raise RobotError(f"{self._servo} offers neither start_servo nor switch_command_type. Is it MoveIt Servo?")
        self._follow(f"{self._servo}/status", self._on_status)
        self._follow(self._node.resolve_topic_name(self._settings.robot_states_topic), self._on_robot_state)
        if self._controller_fault:
            raise RobotError(f"{self._controller_fault} Clear it with the xArm's own tools.")
        if self._settings.gripper:
            self._gripper_type = _interface("control_msgs/action/GripperCommand")
            self._gripper = self._gripper or ActionClient(self._node, self._gripper_type, self._settings.gripper_action)
            if not self._gripper.wait_for_server(CALL_TIMEOUT_S):
                raise RobotError(
                    f"No gripper answers on {self._settings.gripper_action}. Launch with add_gripper:=true."
                )
        for call in calls:
            self._call(f"{self._servo}/{call[0]}", _interface(call[1]), START_CALLS[call])

    def send(self, command: Coordinates) -> None:
        """Servo drops a twist whose stamp is old, so each has the present time."""
        twist = TwistStamped(header=messages.header(self._node.get_clock().now().nanoseconds, self._settings.frame_id))
        twist.twist.linear.x, twist.twist.linear.y, twist.twist.linear.z, opening = command.tolist()
        self._twists.publish(twist)
        changed = np.isfinite(opening) and not abs(opening - self._opening) < GRIPPER_STEP
        if self._gripper and changed and time.monotonic() - self._gripped_at_s > GRIPPER_PERIOD_S:
            self._opening, self._gripped_at_s, goal = opening, time.monotonic(), self._gripper_type.Goal()
            goal.command.position = CLOSED_RAD * (1 - opening)
            self._gripper.send_goal_async(goal)

    def fault(self) -> str | None:
        if not self._twists.get_subscription_count():
            return "MoveIt Servo has gone."
        return self._controller_fault or self._halt

    def clear(self) -> None:
        """The controller's own errors are left to its own tools: ros2_control holds the arm."""
        self._halt = None

    def close(self) -> None:
        if self._gripper:
            self._gripper.destroy()

    def _channels(self, positions: Channels) -> Channels:
        # The driver refreshes the gripper's joint only while it moves, and may leave it out.
        angle_rad = positions.get(f"{self._settings.joint_prefix}drive_joint")
        opening = float(np.nan_to_num(self._opening)) if angle_rad is None else 1 - angle_rad / CLOSED_RAD
        return arm_channels([positions[name] for name in self._joint_names], self._settings.tool_m) | {
            "gripper": opening
        }

    def _follow(self, topic: str, callback: Callable[[Any], None]) -> None:
        """With whatever type its publisher has, if it has one."""
        if topic not in self._followed and (publishers := self._node.get_publishers_info_by_topic(topic)):
            self._node.listen(_interface(publishers[0].topic_type), topic, callback, messages.ANY_SENSOR_QUEUED)
            self._followed.add(topic)

    def _on_status(self, message: Any) -> None:
        kind = type(message).__name__
        code = message.data if kind == "Int8" else message.code
        if cause := HALTS[kind].get(code):  # kept until cleared, since the next status may already be healthy
            self._halt = f"MoveIt Servo halted for {cause} (status {code})."

    def _on_robot_state(self, message: Any) -> None:
        self._controller_fault = controller_fault(message.err, message.state)

    def _call(self, name: str, service_type: Any, fields: dict[str, object]) -> None:
        """On a node of its own, because ours is busy with the request that led here."""
        caller = Node("robot_caller", namespace=self._node.get_namespace(), use_global_arguments=False)
        executor = SingleThreadedExecutor()
        try:
            executor.add_node(caller)
            client = caller.create_client(service_type, name)
            answer = None
            if client.wait_for_service(CALL_TIMEOUT_S):
                future = client.call_async(service_type.Request(**fields))
                executor.spin_until_future_complete(future, CALL_TIMEOUT_S)
                answer = future.result()
        finally:
            executor.shutdown()
            caller.destroy_node()
        if not (answer and answer.success):
            raise RobotError(f"{name} {'refused' if answer else 'did not answer'}.")
