"""An arm through MoveIt Servo, on Humble or Jazzy."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import GetParameters

from movie_ros.core.errors import RobotError
from movie_ros.robots import servo_rules
from movie_ros.robots.arm import GRIPPER, TURNING
from movie_ros.robots.chain import Chain
from movie_ros.robots.driver import Duty, Reading
from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings
from movie_ros.robots.xarm_sdk import controller_fault
from movie_ros.ros import messages
from movie_ros.ros.arm_parts import ArmParts
from movie_ros.ros.calling import ask_parameters, calling, interface, told_parameters
from movie_ros.ros.node import ServingNode
from movie_ros.ros.topic_watch import ReadTopic, TopicWatch

# Whichever of these the Servo node offers, with its request. Humble has the first and Jazzy the other two.
START_CALLS: dict[tuple[str, str], dict[str, object]] = {
    ("start_servo", "std_srvs/srv/Trigger"): {},
    ("switch_command_type", "moveit_msgs/srv/ServoCommandType"): {"command_type": 1},
    ("pause_servo", "std_srvs/srv/SetBool"): {"data": False},
}
STATUS_TYPES = ("std_msgs/msg/Int8", "moveit_msgs/msg/ServoStatus")
ROBOT_STATES_TYPE = "xarm_msgs/msg/RobotMsg"
OTHER_INPUTS = "delta_joint_cmds", "pose_target_cmds"
RIVAL_REMEDY = "Stop that node. xarm_ros2's own Servo launch has one for its gamepad: use our xarm_servo.launch.py."
DRIVEN_MODES = 1, 4  # in which ros2_control sends the arm positions, or velocities
FOLLOW_EVERY_S = 0.1
ASK_EVERY_S = 1.0
MAX_CLOCK_OFFSET_S = 0.5  # past this, Servo takes our twists for stale, or obeys them for too long
STALE_STATUS_S = 0.15  # Jazzy repeats its last status until it has had a new command


class ServoDriver:
    def __init__(
        self, node: ServingNode, settings: ArmSettings, duty: Duty | None = None, chain: Chain | None = None
    ) -> None:
        """Without a `chain`, it is an xArm7."""
        self._chain = chain
        self._node = node
        self._settings = settings
        self._duty = duty or Duty()
        self._servo = node.resolve_topic_name(settings.servo_node)
        self.watch = TopicWatch(node)
        twists = f"{self._servo}/delta_twist_cmds"
        self.watch.commands(twists, "arm.servo_node", allowed=self._duty.peers, remedy=RIVAL_REMEDY)
        for name in OTHER_INPUTS:
            self.watch.commands(f"{self._servo}/{name}", remedy=RIVAL_REMEDY)
        self._twists: Any = None if self._duty.dry_run else node.create_publisher(TwistStamped, twists, 1)
        self._parts = ArmParts(node, self.watch, settings, self._duty, chain)
        self.states = self._parts.states
        self._unfollowed: list[tuple[ReadTopic, Callable[[Any], None]]] = []
        self._listen_to_controllers()
        self._parameters = node.create_client(GetParameters, f"{self._servo}/get_parameters")
        self._asked: dict[str, Any] = {}
        self._told: dict[str, object] = {}
        self._status = 0
        self._started_status = 0
        self._started_s = -math.inf
        self._slowed = False
        self._halt: str | None = None  # kept until cleared, since the next message may already be healthy
        self._controller_fault: str | None = None
        self._missing_package: str | None = None
        self._unfit_parameter: str | None = None
        self._unfit_services: str | None = None
        node.every(FOLLOW_EVERY_S, self._follow)
        node.every(ASK_EVERY_S, self._ask)

    @property
    def reading(self) -> Reading | None:
        reading = self.states.reading()
        return replace(reading, slowed=True) if reading and self._slowed else reading

    def start(self) -> None:
        self.watch.look()
        calls = self._start_calls()
        self._require_no_obstacle()
        try:
            with calling(self._node) as caller:
                if self._parameters.service_is_ready():
                    self._judge(caller.parameters(self._parameters.srv_name, servo_rules.PARAMETERS))
                    self.watch.excuse_silence()
                    self._require_no_obstacle()
                for name, type_name in calls:
                    caller.call(f"{self._servo}/{name}", interface(type_name), START_CALLS[name, type_name])
        finally:
            self.watch.excuse_silence()
        self.clear()
        self._started_status = self._status
        self._started_s = time.monotonic()

    def send(self, command: Coordinates) -> None:
        """Servo drops a twist whose stamp is old, so each has the present time."""
        twist = TwistStamped(header=messages.header(self._node.get_clock().now().nanoseconds, self._settings.frame_id))
        linear = twist.twist.linear
        angular = twist.twist.angular
        linear.x, linear.y, linear.z = command[:3].tolist()
        if self._chain:
            angular.x, angular.y, angular.z = command[TURNING].tolist()
        self._twists.publish(twist)
        self._parts.grip(command[GRIPPER])

    def fault(self) -> str | None:
        return self._halt or self._parts.fault()

    def obstacle(self) -> str | None:
        if problem := self._missing_package or self._unfit_parameter or self.watch.problem():
            return problem
        if self._controller_fault:
            return f"{self._controller_fault} Mend it with the xArm's own tools."
        return self._unfit_services or self._parts.obstacle() or self._clock_obstacle()

    def clear(self) -> None:
        """The controller's own errors are left to its own tools: ros2_control holds the arm."""
        self._halt = None
        self._parts.clear()

    def close(self) -> None:
        self._parts.close()

    def _listen_to_controllers(self) -> None:
        self._statuses = self.watch.reads(f"{self._servo}/status", type_names=STATUS_TYPES)
        self._unfollowed.append((self._statuses, self._on_status))
        if topic := self._settings.robot_states_topic:
            self._robot_states = self.watch.reads(
                topic, "arm.robot_states_topic", [ROBOT_STATES_TYPE], silent_after_s=self._duty.timeout_s
            )
            self._unfollowed.append((self._robot_states, self._on_robot_state))

    def _require_no_obstacle(self) -> None:
        if obstacle := self.obstacle():
            raise RobotError(obstacle)

    def _clock_obstacle(self) -> str | None:
        """Servo judges a twist's age by the clock that the joint states are stamped with."""
        topic = self._parts.joint_topic
        lag_s = topic.arrivals.lag_s
        if lag_s is None or abs(lag_s) < max(MAX_CLOCK_OFFSET_S, self._duty.timeout_s):
            return None
        return (
            f"{topic.name} is stamped by another clock than ours, so Servo could not tell an old command "
            "from a new one. Synchronise the hosts' clocks, or match use_sim_time."
        )

    def _follow(self) -> None:
        """Subscribes to each topic once its publisher shows which type it has."""
        for topic, callback in list(self._unfollowed):
            if types := [name for name in topic.types if name in topic.type_names]:
                self._unfollowed.remove((topic, callback))
                try:
                    self._node.listen(interface(types[0]), topic.name, callback, messages.ANY_SENSOR_QUEUED)
                except RobotError as error:
                    self._missing_package = str(error)

    def _start_calls(self) -> list[tuple[str, str]]:
        offered = dict(self._node.get_service_names_and_types())
        calls = [call for call in START_CALLS if call[1] in offered.get(f"{self._servo}/{call[0]}", ())]
        self._unfit_services = None
        if all(name == "pause_servo" for name, _ in calls):
            self._unfit_services = (
                f"{self._servo} offers neither start_servo nor switch_command_type. Is it MoveIt Servo?"
            )
        return calls

    def _ask(self) -> None:
        """Again and again, since Servo may be started anew, and Jazzy's parameters may be set while it runs."""
        self._start_calls()
        if self._asked and all(future.done() for future in self._asked.values()):
            self._judge(told_parameters(self._asked))
        for future in self._asked.values():
            self._parameters.remove_pending_request(future)
        self._asked = {}
        if self._parameters.service_is_ready():
            self._asked = ask_parameters(self._parameters, servo_rules.PARAMETERS)
        else:
            self._judge({})

    def _judge(self, told: dict[str, object]) -> None:
        if told == self._told:
            return
        sim_time = self._node.get_parameter("use_sim_time").value
        self._told = told
        self._unfit_parameter = servo_rules.unfit_parameter(
            told, self._settings.joint_prefix, sim_time=sim_time, chain=self._chain
        )
        if str(out_topic := told.get(servo_rules.OUT_TOPIC)).startswith("/"):
            self.watch.commands(str(out_topic), allowed=[self._servo])

    def _on_status(self, message: Any) -> None:
        self._statuses.heard()
        type_name = type(message).__name__
        self._status = message.data if type_name == "Int8" else message.code
        self._slowed = self._status in servo_rules.SLOWING[type_name]
        if self._status != self._started_status or time.monotonic() - self._started_s > STALE_STATUS_S:
            self._halt = self._halt or servo_rules.halt_of(type_name, self._status)

    def _on_robot_state(self, message: Any) -> None:
        self._robot_states.heard()
        self._controller_fault = controller_fault(message.err, message.state, message.mode, DRIVEN_MODES)
        if not self._chain and len(message.angle) not in (0, len(JOINT_NAMES)):
            self._controller_fault = f"The arm has {len(message.angle)} joints, so it is not the arm.make, an xArm7."
        self._halt = self._halt or self._controller_fault
