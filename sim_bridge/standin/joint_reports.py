"""A robot driver's joint states, and the ways in which they fail."""

import math
from collections.abc import Mapping

from sensor_msgs.msg import JointState

from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from sim_bridge.standin.moveit_servo import RELAY_PERIOD_S

RELAY_TOPIC = "/joint_states"


class JointReports:
    """On any other `topic` than the relay's, xarm_ros2's relay runs too.

    That repeats the last positions that it heard at 10 Hz, stamped with the present, even when the driver has died.
    """

    def __init__(self, node: ServingNode, topic: str) -> None:
        self._driver = node.create_publisher(JointState, topic, 5)
        self._relay = None if topic == RELAY_TOPIC else node.create_publisher(JointState, RELAY_TOPIC, 5)
        self._positions: Mapping[str, float] = {}
        self._slow_due_s = -math.inf

    def publish(self, positions: Mapping[str, float], now_s: float, stamp_ns: int, fault: str) -> None:
        if fault not in ("lose_state", "freeze_state") or not self._positions:
            self._positions = positions
        names = list(self._positions)
        values = list(self._positions.values())
        message = JointState(header=messages.header(stamp_ns), name=names, position=values)
        slow_due = now_s >= self._slow_due_s
        if slow_due:
            self._slow_due_s = max(self._slow_due_s, now_s - RELAY_PERIOD_S / 2) + RELAY_PERIOD_S
        if fault != "lose_state" and (slow_due or fault != "slow_state"):
            self._driver.publish(message)
        if self._relay and slow_due:
            self._relay.publish(message)
