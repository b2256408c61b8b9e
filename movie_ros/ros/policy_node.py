"""Answers each frame with an action. One thread, and a swap waits for the quiet time just after an answer."""

import gc
import math
import time

import torch
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64MultiArray, Header, UInt8MultiArray

from movie_ros.control.controller import Controller
from movie_ros.core.environment import Vector
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.frames import BOUNDARY_PERIODS
from movie_ros.core.names import BACKENDS, MAX_STEPS, MAX_THREADS
from movie_ros.core.pairing import Timeline
from movie_ros.core.reports import REPORT_PERIOD_S, PolicyReport
from movie_ros.core.share_alarm import ShareAlarm
from movie_ros.model.folder import load_model
from movie_ros.recording.results import Stopwatch
from movie_ros.ros import messages
from movie_ros.ros.managed import ManagedNode
from movie_ros.ros.node import age_s

TIMED_STEPS = 500
COUNTED_GAP_PERIODS = 5  # so that one outage, which is told by itself, is not also taken for lateness


class PolicyNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("policy")

    def set_up(self) -> None:
        model = load_model(self.parameter("model", "", "The model folder."))
        _, settings = self.method_and_settings(model.config)
        torch.set_num_threads(self.ranged_parameter("threads", 1, (1, MAX_THREADS), "CPU threads for planning."))
        self._controller = controller = Controller(
            model.with_planner(settings.planner),
            device=self.parameter("device", "auto", "auto, cpu or cuda."),
            backend=self.parameter("backend", "auto", ", ".join(BACKENDS)),
            seed=self.seed_parameter("Seeds the planner's noise."),
        )
        self._observation = model.config.observation
        self._delay_steps = model.config.action.delay_steps
        self._base_hash = model.base_hash()
        self._states = Timeline(model.config.action.period_ns)
        self._awaiting_state: Image | None = None
        self._standing: Header | None = None  # of the action that the robot still follows
        self._acted_at_s: float | None = None
        self._offered: UInt8MultiArray | None = None
        self._applied = b""
        self._refusing = False
        self._period_s = model.config.action.period_s
        self._stream_ends_s = 0.0
        self._actions = 0
        self._stops = 0
        self._swaps = 0
        self._refusals = 0
        self._step_limit = self.ranged_parameter("step_limit", 0, (0, MAX_STEPS), "Steps per policy/start; 0 is none.")
        self._steps_left = 0 if self._step_limit else math.inf
        self._stopwatch = Stopwatch(self._period_s, kept=TIMED_STEPS)
        self._late_alarm = ShareAlarm()
        self._stop_alarm = ShareAlarm()
        self._answered_stamp_ns: int | None = None
        self._last_stop: str | None = None
        self._last_refusal: str | None = None

        self._action_publisher = self.publisher(messages.POLICY_ACTION)
        self._image_publisher = self.publisher(messages.POLICY_IMAGE)
        self._weights_publisher = self.publisher(messages.POLICY_WEIGHTS)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image)
        self.subscribe(messages.ADAPTATION_WEIGHTS, self._on_weights)
        self._hears_state = False
        self._listen_for_state()
        if controller.avoids_zones:
            self.subscribe(messages.KEEP_OUT, self._on_zones)
        self.offer("policy/start", self._start)
        self.offer("policy/stop", self._stop)
        self.every(REPORT_PERIOD_S, self._swap_if_idle)
        gc.freeze()  # a full collection of torch's objects would outlast a control period
        self.get_logger().info(f"Planning with {controller.backend} on {controller.device}.")
        if controller.warning:
            self.get_logger().warning(controller.warning)

    def report(self) -> PolicyReport:
        timing = self._stopwatch.timing()
        return PolicyReport(
            device=self._controller.device,
            backend=self._controller.backend,
            precision=self._controller.precision,
            policy_warning=self._controller.warning,
            base_hash=self._base_hash,
            period_ms=round(1e3 * self._period_s, 3),
            actions=self._actions,
            action_age_s=age_s(self._acted_at_s),
            running=self._steps_left > 0 or self._standing is not None,
            step_p50_ms=timing.p50_ms if timing else None,
            step_p99_ms=timing.p99_ms if timing else None,
            late_steps=timing.missed_periods if timing else 0,
            late_share=self._late_alarm.share,
            stops=self._stops,
            stop_share=self._stop_alarm.share,
            last_stop=self._last_stop,
            applied_version=self._controller.applied_version,
            swaps=self._swaps,
            refused_weights=self._refusals,
            last_refusal=self._last_refusal,
            refusing=self._refusing,
        )

    def tear_down(self) -> None:
        del self._controller
        gc.unfreeze()

    def _start(self) -> str:
        self._steps_left = self._step_limit or math.inf
        self.send_report()  # or the caller might take the last job's end for this one's
        return f"Running for {self._step_limit} steps." if self._step_limit else "Running until policy/stop."

    def _stop(self) -> str:
        self._steps_left = 0
        if self._standing:  # now, since `robot/home` may be called before the next frame
            self._answer(None, self._standing)
        return "Stopped."

    def _answer(self, action: Vector | None, header: Header) -> None:
        self._action_publisher.publish(messages.action_message(action, header))
        self._standing = None if action is None else header

    def _listen_for_state(self) -> None:
        """Only once it is needed, as each message costs time."""
        if self._controller.needs_state and not self._hears_state:
            self._hears_state = True
            self.subscribe(messages.ROBOT_STATE, self._on_state)

    def _on_zones(self, message: Float64MultiArray) -> None:
        try:
            self._controller.keep_out(message.data)
        except ConfigError as error:
            self.get_logger().warning(f"Keeping the zones as they were. {error}")
        self._listen_for_state()

    def _on_state(self, message: JointState) -> None:
        state = messages.state_of(message, self._observation.state_names)
        if state is not None:
            self._states.add(messages.stamp_ns(message), state)
            if self._awaiting_state:
                self._on_image(self._awaiting_state)

    def _on_image(self, message: Image) -> None:
        if not self.active:
            return
        stamp_ns = messages.stamp_ns(message)
        arrived_s = time.monotonic()
        if not self._steps_left:  # the controller sees a gap, and so starts the next job afresh
            self._answer(None, message.header)
            self._awaiting_state = None
            self._acted_at_s = arrived_s
            self._answered_stamp_ns = None
            return
        state = self._states.to_plan_from(stamp_ns, self._delay_steps)
        # Topics are not ordered against each other, so a frame may overtake its state.
        self._awaiting_state = message if self._controller.needs_state and state is None else None
        if self._awaiting_state:
            return
        try:
            action = self._controller.act(stamp_ns, messages.frame_of(message, self._observation.frame_shape), state)
            reason = "The latent, the values or the action are not finite."
        except ConfigError as error:
            action = None
            reason = str(error)
        self._answer(action, message.header)
        self._time_step(stamp_ns, time.monotonic() - arrived_s)
        self._stop_alarm.add(faulty=action is None)
        self._steps_left -= 1
        if action is None:
            self._stops = self._stops + 1
            self._last_stop = reason
            self.get_logger().error(f"Stopping the robot. {reason}", throttle_duration_sec=5.0)
        else:
            self._actions = self._actions + 1
            self._acted_at_s = time.monotonic()
            if self._image_publisher.get_subscription_count():
                self._image_publisher.publish(
                    messages.image_message(self._controller.corrected_frame(), message.header)
                )
        self._stream_ends_s = time.monotonic() + BOUNDARY_PERIODS * self._period_s
        self._swap()

    def _time_step(self, stamp_ns: int, step_s: float) -> None:
        """A node that is held up between steps has quick ones, and never sees the frames that it missed."""
        gap_s = (stamp_ns - (self._answered_stamp_ns or stamp_ns)) / 1e9
        self._answered_stamp_ns = stamp_ns
        for _ in range(min(round(gap_s / self._period_s) - 1, COUNTED_GAP_PERIODS)):
            self._late_alarm.add(faulty=True)
        self._late_alarm.add(faulty=step_s > self._period_s)
        self._stopwatch.add(1e3 * step_s)

    def _on_weights(self, message: UInt8MultiArray) -> None:
        self._offered = message
        self._swap_if_idle()

    def _swap_if_idle(self) -> None:
        if self.active and time.monotonic() > self._stream_ends_s:
            self._swap()

    def _swap(self) -> None:
        message = self._offered
        self._offered = None
        # After a break in the network, DDS delivers the latched weights again.
        if message is None or ((content := message.data.tobytes()) == self._applied and content):
            return
        try:
            self._controller.swap(content)
        except WeightsError as error:
            self._refusals = self._refusals + 1
            self._last_refusal = str(error)
            self._refusing = True
            self.get_logger().warning(f"Keeping the current weights. {error}", throttle_duration_sec=5.0)
            return
        self._swaps = self._swaps + 1
        self._applied = content
        self._refusing = False
        self._weights_publisher.publish(message)
