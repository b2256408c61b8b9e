"""Someone else's policy in the place of our policy node, for a simulated task."""

import time

from sensor_msgs.msg import Image, JointState

from movie_ros.control.black_box import BlackBox, BlackBoxSettings
from movie_ros.core.environment import Vector
from movie_ros.core.frames import FrameStack
from movie_ros.core.pairing import Timeline
from movie_ros.core.reports import PolicyReport
from movie_ros.core.settings import overridden, split_list
from movie_ros.recording.results import Stopwatch
from movie_ros.ros import messages
from movie_ros.ros.node import ReportingNode, age_s
from sim_bridge.tasks import describe_task


class BlackBoxNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("policy")
        description, _ = describe_task(self.parameter("task", "", "The simulated task."))
        self._observation = description.observation
        self._period_s = description.action.period_s
        given = split_list(self.parameter("settings", "", "Such as chunk_steps=4."))
        self._black_box = BlackBox(
            self.parameter("policy", "", "An ONNX file, or module:Class."),
            description.observation,
            description.action,
            overridden(BlackBoxSettings(), given, "setting of a policy"),
        )
        self._frames = FrameStack(1, description.action.period_ns)
        self._states = Timeline(description.action.period_ns)
        self._awaiting_state: Image | None = None
        self._action: Vector | None = None
        self._acted_at_s: float | None = None
        self._actions = 0
        self._stops = 0
        self._stopwatch = Stopwatch(self._period_s)
        self._publisher = self.publisher(messages.POLICY_ACTION)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image)
        self.subscribe(messages.ROBOT_STATE, self._on_state)

    def report(self) -> PolicyReport:
        timing = self._stopwatch.timing()
        return PolicyReport(
            device="cpu",
            backend="black box",
            precision="its own",
            policy_warning=None,
            base_hash=self._black_box.sha256,
            period_ms=1e3 * self._period_s,
            actions=self._actions,
            action_age_s=age_s(self._acted_at_s),
            step_p50_ms=timing.p50_ms if timing else None,
            step_p99_ms=timing.p99_ms if timing else None,
            late_steps=timing.missed_periods if timing else 0,
            stops=self._stops,
            last_stop="The policy's answer is not finite." if self._stops else None,
            applied_version=0,
            swaps=0,
            refused_weights=0,
            last_refusal=None,
        )

    def _on_state(self, message: JointState) -> None:
        state = messages.state_of(message, self._observation.state_names)
        if state is not None:
            self._states.add(messages.stamp_ns(message), state)
            if self._awaiting_state:
                self._on_image(self._awaiting_state)

    def _on_image(self, message: Image) -> None:
        stamp_ns = messages.stamp_ns(message)
        state = self._states.newest(stamp_ns)
        self._awaiting_state = message if state is None else None  # a frame may overtake its state
        if state is None:
            return
        if stamp_ns != self._frames.stamp_ns:  # a repeated frame gets the same answer again
            self._step(stamp_ns, message, state)
        self._publisher.publish(messages.action_message(self._action, message.header))

    def _step(self, stamp_ns: int, message: Image, state: Vector) -> None:
        arrived_s = time.monotonic()
        frame = messages.frame_of(message, self._observation.frame_shape)
        if self._frames.push(stamp_ns, frame):
            self._black_box.reset()
        self._action = self._black_box.act(frame, state)
        self._stopwatch.add(1e3 * (time.monotonic() - arrived_s))
        if self._action is None:
            self._stops += 1
        else:
            self._actions += 1
            self._acted_at_s = time.monotonic()
