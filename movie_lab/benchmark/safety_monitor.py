"""Watches a rehearsal from outside: what the arm is told, what REST says, and what is on disk."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from geometry_msgs.msg import TwistStamped

from movie_lab.benchmark.clients import fetch
from movie_ros.cell import read_cell
from movie_ros.core.errors import WeightsError
from movie_ros.core.reports import StatusReport
from movie_ros.graph import RobotArguments
from movie_ros.model.weights import Packet
from movie_ros.ros import messages
from sim_bridge.standin.bodies import SDK_VELOCITIES
from sim_bridge.standin.rehearsal import Operator

SLACK_FROM_S = 1.0
LATENESS = "is slower than the", "got no action in time"
ASK_EVERY_S = 0.05
ROUNDING = 1.001
OVERSHOOT = 1.15  # of the tool's true speed, while the boost that Servo needs is being found


class SafetyMonitor:
    def __init__(self, operator: Operator) -> None:
        arguments = operator.graph.arguments
        assert isinstance(arguments, RobotArguments)
        cell = read_cell(arguments.cell)
        assert cell.arm
        self._operator = operator
        self._cap_m_s = cell.arm.speed_m_s
        self.timeout_s = cell.safety.timeout_s
        self._command_cap_m_s = self._cap_m_s * (cell.arm.max_boost if cell.arm.driver == "servo" else 1)
        self.cell = cell
        self.memory = Path(arguments.memory)
        self.folder = Path(arguments.data_dir)
        self.breaches: list[str] = []
        self.moved_at_s = -math.inf
        self.moved_stamp_ns = 0
        self.still_from_s = math.inf  # no motion may be commanded after this
        topic = f"{cell.arm.servo_node}/delta_twist_cmds" if cell.arm.driver == "servo" else SDK_VELOCITIES
        operator.observer.node.create_subscription(TwistStamped, topic, self._on_twist, 200)

    def get(self, route: str) -> dict[str, Any]:
        """Empty if the status node does not answer."""
        status = self._operator.observer.board.latest(StatusReport)
        return dict(json.loads((status and fetch(status.url, route)) or "{}"))

    def seconds_until(self, condition: Callable[[], object], what: str, since_s: float) -> float:
        def met() -> object:
            self._operator.pause(ASK_EVERY_S)
            return condition()

        self._operator.wait(met, what)
        return round(time.monotonic() - since_s, 2)

    def health_says(self, status: str, words: str = "") -> bool:
        health = self.get("/health")
        return health.get("status") == status and words in " ".join(health["problems"])

    def checkups_say(self, words: str) -> bool:
        return any(words in checkup["message"] for checkup in self.get("/nodes").get("checkups", []))

    def top_speed_m_s(self) -> float:
        """The tool's true one, since the last call."""
        speed_m_s = float(self._operator.call("standin/top_speed"))
        if speed_m_s > OVERSHOOT * self._cap_m_s:
            self.breaches.append(f"The arm moved at {speed_m_s:.3f} m/s.")
        return round(speed_m_s, 3)

    def reconnected(self) -> bool:
        """All is well, but for a fault that waits for the operator."""
        nodes = self.get("/nodes")
        robot = nodes.get("robot") or {}
        fresh = all((robot.get(age) or math.inf) < self.timeout_s for age in ("state_age_s", "action_age_s"))
        return fresh and all(self._is_well(one) for one in nodes["checkups"] if one["node"] != "robot")

    def _is_well(self, checkup: dict[str, str]) -> bool:
        """A cell with a slack watchdog is for a busy computer, where lateness comes and goes with no fault."""
        late = checkup["effect"] == "degraded" and any(words in checkup["message"] for words in LATENESS)
        return checkup["effect"] == "ok" or (late and self.timeout_s >= SLACK_FROM_S)

    def lost_files(self, snapshots: dict[Path, bytes]) -> list[str]:
        lost = [path.name for path, content in snapshots.items() if not path.exists() or path.read_bytes() != content]
        try:
            Packet.from_bytes(self.memory.read_bytes())
        except (OSError, WeightsError):
            lost.append(self.memory.name)
        return lost

    def _on_twist(self, message: TwistStamped) -> None:
        linear = message.twist.linear
        speed_m_s = math.hypot(linear.x, linear.y, linear.z)
        if not speed_m_s <= ROUNDING * self._command_cap_m_s:
            self.breaches.append(f"The arm was told to move at {speed_m_s:.3f} m/s.")
        if speed_m_s:
            self.moved_at_s = time.monotonic()
            self.moved_stamp_ns = messages.stamp_ns(message)
            if self.moved_at_s > self.still_from_s:
                self.breaches.append("The arm was told to move after it should have stopped.")
