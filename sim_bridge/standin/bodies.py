"""The simulated arm and hand, each behind its real driver's interface."""

import math
import time
from collections import deque
from typing import Any, Literal, Protocol

import numpy as np
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters
from std_msgs.msg import Int8
from trajectory_msgs.msg import JointTrajectory

from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings, JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from sim_bridge.standin import xarm_controller
from sim_bridge.standin.fingers import Fingers
from sim_bridge.standin.joint_reports import RELAY_TOPIC, JointReports
from sim_bridge.standin.moveit_servo import ArmUnderServo
from sim_bridge.standin.shadow_hand import shadow_joints
from sim_bridge.standin.trajectory_controller import Release, TrajectoryController
from sim_bridge.tasks.adroit.hand import ACTION_REPEAT, AdroitHand
from sim_bridge.tasks.xarm.cell import XArmCell

SDK_VELOCITIES = "/standin/sdk_velocities"  # what the control box is told, for those who watch
SDK_LAG_S = 0.05  # assumed: the vendor gives none
SPEED_WINDOW_S = 0.2
INVALID_STATUS = -1
Controller = Literal["humble", "humble_relay", "jazzy", "sdk"]


class Body(Protocol):
    tick_s: float

    def tick(self, now_s: float, stamp_ns: int) -> None:
        """Moves, and reports its joints."""

    def next_job(self, seed: int) -> None: ...

    def break_by(self, fault: str) -> None:
        """Any other than its own faults mends it."""


class Arm:
    tick_s = 0.016

    def __init__(self, cell: XArmCell) -> None:
        self._cell = cell
        self._fault = ""
        self._places_m: deque[Coordinates] = deque(maxlen=round(SPEED_WINDOW_S / self.tick_s) + 1)
        self._top_speed_m_s = 0.0

    def next_job(self, seed: int) -> None:
        self._cell.rearrange(seed)

    def take_top_speed_m_s(self) -> float:
        """The tool's true speed, over any `SPEED_WINDOW_S` since the last call."""
        top_m_s = self._top_speed_m_s
        self._top_speed_m_s = 0.0
        return top_m_s

    def _drive(self, velocity_m_s: Coordinates) -> list[float]:
        """Returns the joints' angles."""
        self._cell.drive(velocity_m_s, self.tick_s)
        self._note_place()
        return [float(self._cell.data.joint(name).qpos[0]) for name in JOINT_NAMES]

    def _note_place(self) -> None:
        self._places_m.append(self._cell.data.site("tcp").xpos.copy())
        if len(self._places_m) == self._places_m.maxlen:
            travel_m = math.dist(self._places_m[0], self._places_m[-1])
            self._top_speed_m_s = max(self._top_speed_m_s, travel_m / (self.tick_s * (len(self._places_m) - 1)))


class ServoArm(Arm):
    """Under either release's laws it has Humble's service and status, since pip has no moveit_msgs."""

    def __init__(self, node: ServingNode, cell: XArmCell, settings: ArmSettings, controller: Controller) -> None:
        super().__init__(cell)
        self._node = node
        self._ticks = 0
        self._time_s = 0.0  # the laws' own, which stands still while the stand-in is held up
        release: Release = "jazzy" if controller == "jazzy" else "humble"
        self._arm = ArmUnderServo(release, self._start_place(), self._time_s, relayed=controller == "humble_relay")
        self._names = [settings.joint_prefix + name for name in JOINT_NAMES]
        topic = settings.joint_states_topic
        self._reports = JointReports(
            node, "/xarm/joint_states" if topic == RELAY_TOPIC and not settings.tool_link else topic
        )
        self._fingers = Fingers(node, cell, settings, self.tick_s)
        servo = settings.servo_node
        self._statuses = node.create_publisher(Int8, f"{servo}/status", 1)
        node.create_subscription(TwistStamped, f"{servo}/delta_twist_cmds", self._on_twist, 1)
        node.create_service(GetParameters, f"{servo}/get_parameters", self._tell_parameter)
        node.offer(f"{servo}/start_servo", self._start)

    def tick(self, now_s: float, stamp_ns: int) -> None:
        before_m = self._arm.place_m
        self._ticks = self._ticks + 1
        self._time_s = self._time_s + self.tick_s
        self._arm.advance(self._time_s)
        gripper = self._fingers.tick(self._time_s)
        self._reports.publish(self._follow(before_m, self._arm.place_m) | gripper, now_s, stamp_ns, self._fault)
        if self._arm.started and self._ticks % 2:
            self._statuses.publish(Int8(data=INVALID_STATUS if self._fault == "halt_servo" else 0))

    def break_by(self, fault: str) -> None:
        self._fault = fault
        self._arm.controller.active = fault != "deactivate_controller"
        self._arm.scale = 0.0 if fault == "halt_servo" else 1.0

    def _start_place(self) -> Coordinates:
        return np.zeros(3)

    def _follow(self, before: Coordinates, after: Coordinates) -> dict[str, float]:
        """Moves as Servo's laws have, and returns the joints."""
        return dict(zip(self._names, self._drive((after - before) / self.tick_s), strict=True))

    def _velocity_of(self, twist: TwistStamped) -> Coordinates:
        linear = twist.twist.linear
        return np.array([linear.x, linear.y, linear.z])

    def _start(self) -> str:
        self._arm.started = True
        return ""

    def _tell_parameter(self, request: Any, response: Any) -> Any:
        if list(request.names) == ["moveit_servo.command_in_type"]:
            response.values = [ParameterValue(type=ParameterType.PARAMETER_STRING, string_value="speed_units")]
        return response

    def _on_twist(self, twist: TwistStamped) -> None:
        age_s = (self._node.get_clock().now().nanoseconds - messages.stamp_ns(twist)) / 1e9
        self._arm.twist(self._velocity_of(twist), self._time_s - age_s)


class SdkArm(Arm):
    """Behind a control box on loopback, which the real SDK connects to."""

    def __init__(self, node: ServingNode, cell: XArmCell, settings: ArmSettings) -> None:
        super().__init__(cell)
        self._box = xarm_controller.XArmController(settings.ip)
        self._velocity_m_s = np.zeros(3)
        self._told = node.create_publisher(TwistStamped, SDK_VELOCITIES, 10)
        self._box.on_velocity = self._tell

    def tick(self, now_s: float, stamp_ns: int) -> None:
        self._velocity_m_s += (self._box.velocity_m_s - self._velocity_m_s) * -math.expm1(-self.tick_s / SDK_LAG_S)
        if self._cell.grips:
            self._cell.grip(self._box.gripper_pulses / xarm_controller.OPEN_PULSES, self.tick_s)
            self._box.reached_pulses = round(xarm_controller.OPEN_PULSES * self._cell.opening)
        self._box.report(self._drive(self._velocity_m_s))

    def break_by(self, fault: str) -> None:
        """Mending resumes a paused arm, as a person at its pendant would. An error stays until it is cleared."""
        box = self._box
        mended = self._fault
        self._fault = fault
        box.reachable = fault != "drop_connection"
        if fault == "pause_arm":
            box.state = xarm_controller.PAUSED
        elif fault == "switch_mode":
            box.mode = xarm_controller.TEACHING_MODE
        elif fault == "collide":
            box.fail(xarm_controller.COLLISION)
        elif fault == "break_gripper":
            box.gripper_error_code = xarm_controller.GRIPPER_OVERLOAD
        elif fault == "drop_connection":
            box.hang_up()
        elif mended in ("pause_arm", "switch_mode"):
            box.state = xarm_controller.READY
            box.mode = xarm_controller.VELOCITY_MODE

    def _tell(self, velocity_m_s: Coordinates) -> None:
        twist = TwistStamped(header=messages.header(time.time_ns()))
        twist.twist.linear.x, twist.twist.linear.y, twist.twist.linear.z = velocity_m_s.tolist()
        self._told.publish(twist)


class TrajectoryHand:
    """A trajectory controller for each topic. The fingers have Shadow's names and axes, whatever the cell maps."""

    def __init__(self, node: ServingNode, hand: AdroitHand, settings: JointSettings, release: Release) -> None:
        self._hand = hand
        self.tick_s = hand.action_spec.period_s / ACTION_REPEAT
        self._time_s = 0.0
        self._fault = ""
        mapped = joint_map(settings)
        side = "lh" if settings.preset == "shadow_left" else "rh"
        # By the model's names: the robot's name, sign and offset.
        self._joints = {name: (joint.name, int(joint.sign), joint.offset) for name, joint in mapped.items()}
        if settings.preset != "none":
            shadow = shadow_joints(hand.model)
            self._joints |= {name: (f"{side}_{own}", sign, 0.0) for name, (own, sign) in shadow.items()}
        self._driven = [axis.name for axis in hand.action_spec.axes]
        self._controllers: list[TrajectoryController] = []
        for topic in sorted({mapped[name].topic for name in self._driven}):
            members = [self._joints[name][0] for name in self._driven if mapped[name].topic == topic]
            self._controllers.append(controller := TrajectoryController(members, self.tick_s, release))
            node.create_subscription(JointTrajectory, topic, controller.hear, 1)
        self._reports = JointReports(node, RELAY_TOPIC)

    def tick(self, now_s: float, stamp_ns: int) -> None:
        self._time_s += self.tick_s
        positions = self._positions()
        commands: dict[str, float] = {}
        for controller in self._controllers:
            measured = np.array([positions[name] for name in controller.joints])
            commands |= dict(zip(controller.joints, controller.update(self._time_s, measured), strict=True))
        targets = [sign * (commands[own] - offset) for own, sign, offset in map(self._joints.__getitem__, self._driven)]
        self._hand.drive(self._hand.action_spec.scaled(targets).clip(-1, 1))
        self._reports.publish(self._positions(), now_s, stamp_ns, self._fault)

    def next_job(self, seed: int) -> None:
        """The scene starts with every joint at zero, which is home."""
        self._hand.reset(seed)

    def break_by(self, fault: str) -> None:
        self._fault = fault
        for controller in self._controllers:
            controller.active = fault != "deactivate_controller"

    def _positions(self) -> dict[str, float]:
        positions = {}
        for name, value in zip(self._hand.observation_spec.state_names, self._hand.robot_state().tolist(), strict=True):
            own, sign, offset = self._joints.get(name, (name, 1, 0.0))
            positions[own] = sign * value + offset
        return positions
