"""A real robot behind the safety layer. It never imports torch, and nothing that infers or learns can stall it."""

import gc
import time

import numpy as np
from sensor_msgs.msg import Image, Joy
from std_msgs.msg import Header

from movie_ros.core.arrivals import Arrivals
from movie_ros.core.reports import AdaptationReport, CameraReport, PolicyReport, RobotReport
from movie_ros.robots.arm import ArmMotion
from movie_ros.robots.described_arm import DescribedArmMotion, require_described_model
from movie_ros.robots.driver import Driver, Duty, Motion
from movie_ros.robots.feed import Feed
from movie_ros.robots.joints import JointMotion
from movie_ros.robots.settings import ArmSettings
from movie_ros.robots.supervisor import Supervisor
from movie_ros.robots.xarm_sdk import SdkDriver, connect
from movie_ros.ros import messages
from movie_ros.ros.arm_trajectory import ArmTrajectoryDriver
from movie_ros.ros.cell_node import CellNode
from movie_ros.ros.description import arm_chain
from movie_ros.ros.keep_out import serve_keep_out
from movie_ros.ros.node import POLL_S, ReportingNode, Stopping
from movie_ros.ros.servo import ServoDriver
from movie_ros.ros.topic_watch import LOOK_EVERY_S, TopicWatch
from movie_ros.ros.trajectory import TrajectoryDriver

MAX_TICK_S = 0.02  # a stop is never later than this, however slow the model's period
SLOW_BELOW = 0.9  # of the policy's rate
SHARED_TOPICS = "A simulation or another robot node shares our topics. Stop it, or use another namespace."


class RobotNode(CellNode, ReportingNode):
    def __init__(self) -> None:
        super().__init__("robot")
        self._dry_run = self.parameter("dry_run", False, "Work out every command, and send none.")
        tick_s = min(self.action.period_s / 2, MAX_TICK_S)
        self._driver, self._motion = self._robot(tick_s)
        self._supervisor = supervisor = Supervisor(self._driver, self._motion, self.cell.safety, dry_run=self._dry_run)
        self._feed = Feed(self.observation.state_names, self.action.size, tick_s)
        self._readings = Arrivals()
        self._fault_stamp_ns: int | None = None
        self._simulated = False
        self._twinned = False
        self._commanders = 0
        # Joint targets close a loop round the policy, and waiting for a tick each way adds half a period to it.
        # An early tick can leave two ticks' time until the next, which a stop must be able to wait.
        self._hurries = self.cell.joints is not None and 2 * tick_s <= MAX_TICK_S
        self._ticked_early = False
        self._watch_topics()
        if isinstance(self._motion, ArmMotion):
            serve_keep_out(self, self._motion.keep_out)

        self._board = self.follow_reports()
        self._states = self.publisher(messages.ROBOT_STATE)
        self._applied = self.publisher(messages.APPLIED_ACTION)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image)
        self.subscribe(messages.POLICY_ACTION, self._on_action)
        self.offer("robot/enable", self._enable)
        self.offer("robot/disable", supervisor.disable)
        self.offer("robot/clear_fault", supervisor.clear_fault)
        self.offer("robot/home", supervisor.home)
        self.every(tick_s, self._on_timer)
        self.every(LOOK_EVERY_S, self._look_around)
        gc.freeze()

    def run(self, stopping: Stopping) -> None:
        try:
            while not stopping():
                self.spinner.spin_once(POLL_S)
                if self._hurries:
                    self._publish_states()
        finally:
            self._supervisor.disable()
            self._driver.close()
            time.sleep(0.05)  # for the stop to leave

    def report(self) -> RobotReport:
        supervisor = self._supervisor
        reading = self._driver.reading
        now_s = time.monotonic()
        outside_limits = self._motion.hazard(reading.channels) if reading else None
        hazard = self._conflict() or self._driver.obstacle() or outside_limits
        slow = next(filter(None, (watch.warning() for watch in self._watches)), None)
        warning = (None if reading else hazard) or slow or self._weights.problem() or self._motion.warning
        for text in filter(None, (supervisor.fault, warning)):
            self.say_once(text)
        command = supervisor.command
        rate_hz = self._readings.rate_hz
        return RobotReport(
            mode=supervisor.mode,
            fault=supervisor.fault,
            fault_stamp_ns=self._fault_stamp_ns,
            hazard=hazard,
            warning=warning,
            dry_run=self._dry_run,
            caution=supervisor.caution,
            command=None if command is None else command[np.isfinite(command)].round(4).tolist(),
            state_age_s=now_s - reading.arrived_s if reading else None,
            state_hz=rate_hz and round(rate_hz, 1),
            action_age_s=supervisor.action_age_s(now_s),
            topics=[topic for watch in self._watches for topic in watch.reports()],
        )

    def _robot(self, tick_s: float) -> tuple[Driver, Motion]:
        arm = self.cell.arm
        joints = self.cell.joints
        timeout_s = self.cell.safety.timeout_s
        duty = Duty(timeout_s, SLOW_BELOW / self.action.period_s, tuple(self.observation.state_names), self._dry_run)
        if arm:
            return self._arm(arm, duty, tick_s)
        assert joints
        motion = JointMotion(joints, self.action, tick_s, timeout_s)
        return TrajectoryDriver(self, joints, self.observation, self.action, duty), motion

    def _arm(self, arm: ArmSettings, duty: Duty, tick_s: float) -> tuple[Driver, Motion]:
        if not arm.tool_link:
            driver = ServoDriver(self, arm, duty) if arm.driver == "servo" else SdkDriver(arm, connect(arm))
            return driver, ArmMotion(arm, self.action, tick_s, duty.timeout_s)
        chain = arm_chain(self, arm)
        require_described_model(chain, self.observation)
        driver_type = ServoDriver if arm.driver == "servo" else ArmTrajectoryDriver
        return driver_type(self, arm, duty, chain), DescribedArmMotion(arm, self.action, tick_s, chain, duty.timeout_s)

    def _watch_topics(self) -> None:
        self._watch = watch = TopicWatch(self)
        watch.commands(messages.ROBOT_STATE.name)
        watch.commands(messages.APPLIED_ACTION.name)
        self._images = watch.reads(messages.CAMERA_IMAGE.name)
        self._actions = watch.reads(messages.POLICY_ACTION.name, shared=True)  # `_count_commanders` judges it
        # The policy checks each packet of weights, so a second source of them is worth only a warning.
        self._weights = TopicWatch(self)
        for topic in (messages.ADAPTATION_WEIGHTS, messages.POLICY_WEIGHTS):
            self._weights.reads(topic.name)
        self._watches = [watch]
        if isinstance(self._driver, ServoDriver | ArmTrajectoryDriver | TrajectoryDriver):
            self._watches.insert(0, self._driver.watch)

    def _enable(self) -> str:
        for watch in self._watches:
            watch.look()
        self._look_around()
        self._judge_inputs()
        return self._supervisor.enable(time.monotonic())

    def _on_image(self, image: Image) -> None:
        self._images.heard(messages.stamp_ns(image))
        self._supervisor.note_frame(messages.stamp_ns(image), time.monotonic())

    def _on_action(self, message: Joy) -> None:
        self._actions.heard(messages.stamp_ns(message))
        action = messages.action_of(message, self.action.size)
        self._supervisor.note_action(messages.stamp_ns(message), action, time.monotonic())
        if self._hurries and not self._ticked_early:  # it takes the next tick's place, so the speed caps hold
            self._ticked_early = True
            self._tick()

    def _look_around(self) -> None:
        camera = self._board.fresh(CameraReport, time.monotonic())
        self._simulated = bool(camera and camera.simulated)
        self._twinned = self.count_publishers(messages.APPLIED_ACTION.name) > 1  # a twin has our own name
        self._commanders = self._count_commanders()
        if learner := self._board.latest(AdaptationReport):  # a silent learner's last word stands
            lost = learner.state in ("recovering", "unrecoverable")
            self._supervisor.view_unsure = lost or bool(learner.view_shifted and learner.state != "recovered")

    def _count_commanders(self) -> int:
        listed = self.get_publishers_info_by_topic(self._actions.name)
        policies = sum(publisher.node_name == "policy" for publisher in listed)
        return len(listed) - policies + self._board.living(PolicyReport, policies, time.monotonic())

    def _conflict(self) -> str | None:
        """On the loop's own topics."""
        if self._simulated:
            return SHARED_TOPICS
        if self._commanders > 1:
            names = " and ".join(self._actions.publishers)
            return f"{self._commanders} nodes publish {messages.POLICY_ACTION.name}: {names}. Stop all but one."
        return self._watch.problem() or (SHARED_TOPICS if self._twinned else None)

    def _judge_inputs(self) -> None:
        """A dry run only reports the driver's obstacles: a person may be moving the robot by hand."""
        self._supervisor.conflict = self._conflict() or (None if self._dry_run else self._driver.obstacle())

    def _on_timer(self) -> None:
        if self._ticked_early:
            self._ticked_early = False
        else:
            self._tick()

    def _tick(self) -> None:
        now_s = time.monotonic()
        now_ns = self.get_clock().now().nanoseconds
        self._judge_inputs()
        applied = self._supervisor.tick(now_s)
        self._fault_stamp_ns = (self._fault_stamp_ns or now_ns) if self._supervisor.fault else None
        if not self._driver.reading:
            return
        for time_s, action in self._feed.actions(applied, *self._motion.applied_during_s):
            self._applied.publish(messages.action_message(action, self._header_at(time_s)))
        self._publish_states()

    def _publish_states(self) -> None:
        """Those that have come since the last call."""
        if not (reading := self._driver.reading):
            return
        if states := self._feed.states(reading):
            self._readings.note(reading.arrived_s)
        for time_s, state in states:
            self._states.publish(messages.state_message(self.observation.state_names, state, self._header_at(time_s)))

    def _header_at(self, monotonic_s: float) -> Header:
        now_ns = self.get_clock().now().nanoseconds
        return messages.header(max(now_ns - round(1e9 * (time.monotonic() - monotonic_s)), 0))
