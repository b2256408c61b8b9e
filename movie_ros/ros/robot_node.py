"""A real robot behind the safety layer. It never imports torch, and nothing that infers or learns can stall it."""

import gc
import time
from collections import deque

import numpy as np
from sensor_msgs.msg import Joy

from movie_ros.core.reports import REPORT_PERIOD_S, AdaptationReport, CameraReport, PolicyReport, RobotReport
from movie_ros.robots.arm import ArmMotion
from movie_ros.robots.driver import Driver, Motion
from movie_ros.robots.joints import JointMotion
from movie_ros.robots.supervisor import Supervisor
from movie_ros.robots.xarm_sdk import SdkDriver, connect
from movie_ros.ros import messages
from movie_ros.ros.cell_node import CellNode
from movie_ros.ros.node import ReportingNode, Stopping
from movie_ros.ros.servo import ServoDriver
from movie_ros.ros.trajectory import TrajectoryDriver

MAX_TICK_S = 0.02
RATE_STATES = 50


class RobotNode(CellNode, ReportingNode):
    def __init__(self) -> None:
        super().__init__("robot")
        self._dry_run = self.parameter("dry_run", False, "Work out every command, and send none.")
        tick_s = min(self.action.period_s / 2, MAX_TICK_S)
        self._driver: Driver
        self._motion: Motion
        if arm := self.cell.arm:
            self._driver = ServoDriver(self, arm) if arm.driver == "servo" else SdkDriver(arm, connect(arm))
            self._motion = ArmMotion(arm, self.action, tick_s)
        elif joints := self.cell.joints:
            self._driver = TrajectoryDriver(self, joints, self.observation, self.action)
            self._motion = JointMotion(joints, self.action, tick_s)
        self._supervisor = supervisor = Supervisor(self._driver, self._motion, self.cell.safety, dry_run=self._dry_run)
        self._states_at_s: deque[float] = deque(maxlen=RATE_STATES)
        self._fault_stamp_ns: int | None = None

        self._board = self.follow_reports()
        self._states, self._applied = self.publisher(messages.ROBOT_STATE), self.publisher(messages.APPLIED_ACTION)
        self.subscribe(
            messages.CAMERA_IMAGE, lambda image: supervisor.note_frame(messages.stamp_ns(image), time.monotonic())
        )
        self.subscribe(messages.POLICY_ACTION, self._on_action)
        self.offer("robot/enable", self._enable)
        self.offer("robot/disable", supervisor.disable)
        self.offer("robot/clear_fault", supervisor.clear_fault)
        self.offer("robot/home", supervisor.home)
        self.every(tick_s, self._tick)
        self.every(REPORT_PERIOD_S, self._look_around)
        gc.freeze()

    def run(self, stopping: Stopping) -> None:
        try:
            super().run(stopping)
        finally:
            self._supervisor.disable()
            self._driver.close()
            time.sleep(0.05)  # for the stop to leave

    def report(self) -> RobotReport:
        supervisor, reading, now_s = self._supervisor, self._driver.reading, time.monotonic()
        warning, command, times_s = self._motion.warning, supervisor.command, self._states_at_s
        if isinstance(self._driver, ServoDriver | TrajectoryDriver) and (missing := self._driver.states.missing):
            warning = f"No joint state has come for {', '.join(missing)}."
        for text in filter(None, (supervisor.fault, warning)):
            self.say_once(text)
        return RobotReport(
            mode=supervisor.mode,
            fault=supervisor.fault,
            fault_stamp_ns=self._fault_stamp_ns,
            hazard=self._motion.hazard(reading.channels) if reading else None,
            warning=warning,
            dry_run=self._dry_run,
            caution=supervisor.caution,
            command=None if command is None else command[np.isfinite(command)].round(4).tolist(),
            state_age_s=now_s - reading.arrived_s if reading else None,
            state_hz=round((len(times_s) - 1) / (times_s[-1] - times_s[0]), 1) if len(times_s) > 1 else None,
            action_age_s=supervisor.action_age_s(now_s),
        )

    def _enable(self) -> str:
        self._look_around()
        return self._supervisor.enable(time.monotonic())

    def _on_action(self, message: Joy) -> None:
        action = messages.action_of(message, self.action.size)
        self._supervisor.note_action(messages.stamp_ns(message), action, time.monotonic())

    def _look_around(self) -> None:
        conflict, camera = None, self._board.fresh(CameraReport, time.monotonic())
        if (camera and camera.simulated) or self.count_publishers(messages.APPLIED_ACTION.name) > 1:
            conflict = "A simulation or another robot node shares our topics. Stop it, or use another namespace."
        elif (count := self._count_commanders()) > 1:
            conflict = f"{count} nodes publish {messages.POLICY_ACTION.name}. Stop all but one."
        self._supervisor.conflict = conflict
        if learner := self._board.latest(AdaptationReport):  # a silent learner's last word stands
            lost = learner.state in ("recovering", "unrecoverable")
            self._supervisor.view_unsure = lost or bool(learner.view_shifted and learner.state != "recovered")

    def _count_commanders(self) -> int:
        listed = self.get_publishers_info_by_topic(self.resolve_topic_name(messages.POLICY_ACTION.name))
        policies = sum(publisher.node_name == "policy" for publisher in listed)
        return len(listed) - policies + self._board.living(PolicyReport, policies, time.monotonic())

    def _tick(self) -> None:
        now_s, now_ns, reading = time.monotonic(), self.get_clock().now().nanoseconds, self._driver.reading
        applied = self._supervisor.tick(now_s)
        self._fault_stamp_ns = (self._fault_stamp_ns or now_ns) if self._supervisor.fault else None
        if not reading:
            return
        known = np.full(self.action.size, np.nan, np.float32) if applied is None else applied
        self._applied.publish(messages.action_message(known, messages.header(now_ns + round(1e9 * self._motion.lag_s))))
        if not self._states_at_s or reading.arrived_s > self._states_at_s[-1]:
            self._states_at_s.append(reading.arrived_s)
            names = self.observation.state_names
            stamped = messages.header(max(now_ns - round(1e9 * (now_s - reading.arrived_s)), 0))
            self._states.publish(
                messages.state_message(names, np.array([reading.channels[name] for name in names]), stamped)
            )
