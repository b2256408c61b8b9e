"""The simulated arm and hand, each behind its real driver's topics."""

import math
from typing import Protocol

import numpy as np
from geometry_msgs.msg import TwistStamped
from std_msgs.msg import Int8
from trajectory_msgs.msg import JointTrajectory

from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.settings import JointSettings
from movie_ros.robots.shadow import joint_map
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from sim_bridge.tasks.adroit.hand import ACTION_REPEAT, AdroitHand
from sim_bridge.tasks.xarm.cell import XArmCell

SERVO = "/servo_server"
TWIST_LIFE_NS, SERVO_LAG_S = 200_000_000, 0.05


class Body(Protocol):
    tick_s: float

    def tick(self) -> None: ...

    def joint_positions(self) -> dict[str, float]: ...

    def next_job(self, seed: int) -> None: ...


class ServoArm:
    """As Humble's MoveIt Servo: it must be started, it looks at its input every other tick, and the arm lags."""

    tick_s = 0.016

    def __init__(self, node: ServingNode, cell: XArmCell) -> None:
        self._node, self._cell = node, cell
        self._started, self._ticks, self._twist = False, 0, TwistStamped()
        self._wanted_m_s, self._velocity_m_s = np.zeros(3), np.zeros(3)
        self._statuses = node.create_publisher(Int8, f"{SERVO}/status", 1)
        node.create_subscription(TwistStamped, f"{SERVO}/delta_twist_cmds", self._on_twist, 1)
        node.offer(f"{SERVO}/start_servo", self._start)

    def tick(self) -> None:
        self._ticks += 1
        if self._ticks % 2:
            fresh = self._node.get_clock().now().nanoseconds - messages.stamp_ns(self._twist) < TWIST_LIFE_NS
            linear = self._twist.twist.linear
            self._wanted_m_s = np.array([linear.x, linear.y, linear.z]) * (self._started and fresh)
            self._statuses.publish(Int8(data=0))
        self._velocity_m_s += (self._wanted_m_s - self._velocity_m_s) * -math.expm1(-self.tick_s / SERVO_LAG_S)
        self._cell.drive(self._velocity_m_s, self.tick_s)

    def joint_positions(self) -> dict[str, float]:
        return {name: float(self._cell.data.joint(name).qpos[0]) for name in JOINT_NAMES}

    def next_job(self, seed: int) -> None:
        self._cell.rearrange(seed)

    def _start(self) -> str:
        self._started = True
        return ""

    def _on_twist(self, twist: TwistStamped) -> None:
        self._twist = twist


class TrajectoryHand:
    """Position controllers under Shadow's names. A target is taken at once, and then held."""

    def __init__(self, node: ServingNode, hand: AdroitHand, settings: JointSettings) -> None:
        self._hand, self._map, self.tick_s = hand, joint_map(settings), hand.action_spec.period_s / ACTION_REPEAT
        self._driven = [self._map[axis.name] for axis in hand.action_spec.axes]
        self._targets: dict[str, float] = {}
        for topic in {joint.topic for joint in self._driven}:
            node.create_subscription(JointTrajectory, topic, self._on_trajectory, 1)

    def tick(self) -> None:
        targets = [one.sign * (self._targets.get(one.name, one.offset) - one.offset) for one in self._driven]
        self._hand.drive(self._hand.action_spec.scaled(targets).clip(-1, 1))

    def joint_positions(self) -> dict[str, float]:
        positions = {}
        for name, value in zip(self._hand.observation_spec.state_names, self._hand.robot_state().tolist(), strict=True):
            joint = self._map.get(name)
            positions[joint.name if joint else name] = joint.sign * value + joint.offset if joint else value
        return positions

    def next_job(self, seed: int) -> None:
        """The scene starts with every joint at zero, which is home."""
        self._hand.reset(seed)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        self._targets.update(zip(message.joint_names, message.points[-1].positions, strict=True))
