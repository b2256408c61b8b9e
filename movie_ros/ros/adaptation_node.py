"""Learns on the main thread and receives on another, so that a long update loses no frame."""

import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

import torch
from sensor_msgs.msg import Image, JointState, Joy
from std_msgs.msg import UInt8MultiArray

from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.names import MAX_GPU_MEMORY_MB, MAX_THREADS, MIN_DUTY
from movie_ros.core.pairing import Pairing, Transition
from movie_ros.core.reports import AdaptationReport, PolicyReport
from movie_ros.model.folder import load_model
from movie_ros.planning.backends import resolve_device
from movie_ros.ros import messages
from movie_ros.ros.node import POLL_S, ReportingNode, Stopping

QUEUE_DEPTH = 200
# How long a new learner listens for the policy's weights before it publishes any of its own.
LISTEN_S = 5.0
SAVE_PERIOD_S = 2.0


class AdaptationNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("adaptation")
        model = load_model(self.parameter("model", "", "The model folder."))
        method, settings = self.method_and_settings(model.config)
        seed = self.parameter("seed", 0, "Seeds new STNs and the choice of batches.")
        device = resolve_device(self.parameter("device", "auto", "auto, cpu or cuda."))
        torch.set_num_threads(self.ranged_parameter("threads", 1, (1, MAX_THREADS), "CPU threads for learning."))
        self._duty = self.ranged_parameter(
            "duty", 1.0, (MIN_DUTY, 1.0), "The most of its time that it spends learning."
        )
        cap_mb = self.ranged_parameter("gpu_memory_mb", 0, (0, MAX_GPU_MEMORY_MB), "A cap on its tensors; 0 is none.")
        if cap_mb and device == "cuda":
            total_mb = torch.cuda.get_device_properties(0).total_memory / 1e6
            torch.cuda.set_per_process_memory_fraction(min(cap_mb / total_mb, 1.0))
        self._learner = Learner(model, method, settings.method, seed, device)
        self._learner.enabled = self.parameter(
            "enabled", True, "While false, nothing is learned or published.", read_only=False
        )
        memory = self.parameter("memory", "", "A file that keeps the adaptation across restarts.")
        self._memory = Memory(Path(memory), self._learner) if memory else None
        self._config = model.config
        self._pairing = Pairing(model.config.observation, model.config.action)
        self._transitions: queue.Queue[Transition] = queue.Queue(QUEUE_DEPTH)
        self._policy_weights: UInt8MultiArray | None = None
        self._started, self._save_at_s = False, 0.0

        self._board = self.follow_reports()
        self._weights_publisher = self.publisher(messages.ADAPTATION_WEIGHTS)
        self._resume_subscription = self.subscribe(messages.POLICY_WEIGHTS, self._on_policy_weights)
        self.subscribe(messages.CAMERA_IMAGE, self._on_image, QUEUE_DEPTH)
        self.subscribe(messages.ROBOT_STATE, self._on_state, QUEUE_DEPTH)
        self.subscribe(messages.APPLIED_ACTION, self._on_applied_action, QUEUE_DEPTH)

    def report(self) -> AdaptationReport:
        report = self._learner.report()
        return report if self._started else report.model_copy(update={"state": "starting"})

    def run(self, stopping: Stopping) -> None:
        done = threading.Event()
        receiver = threading.Thread(target=super().run, args=(done.is_set,))
        receiver.start()
        try:
            self._resume(stopping)
            while not stopping() and receiver.is_alive():
                self._rest(self._learn() * (1 - self._duty) / self._duty, stopping)
        except torch.cuda.OutOfMemoryError:
            # Not a ConfigError, which would end the launch: the robot can carry on with the last good weights.
            self.get_logger().error("Out of GPU memory. Raise adapt_gpu_memory_mb, or lower the method's batch.")
            raise
        finally:
            done.set()
            receiver.join()
            self._save()

    def _save(self) -> None:
        self._save_at_s = time.monotonic() + SAVE_PERIOD_S
        try:
            if self._memory:
                self._memory.save()
        except ConfigError as error:  # learning goes on, and the next save tries again
            self.get_logger().error(str(error), throttle_duration_sec=30.0)

    def _resume(self, stopping: Stopping) -> None:
        """A restarted learner must not undo what the policy already has."""
        deadline_s = time.monotonic() + LISTEN_S
        while not (stopping() or self._policy_weights) and time.monotonic() < deadline_s:
            policy = self._board.latest(PolicyReport)
            if policy and policy.applied_version == 0:
                break
            time.sleep(0.02)
        if self._policy_weights:
            try:
                self._learner.resume_from(self._policy_weights.data.tobytes())
            except WeightsError as error:
                self.get_logger().warning(f"Starting afresh, not from the policy's weights. {error}")

    def _rest(self, duration_s: float, stopping: Stopping) -> None:
        until_s = time.monotonic() + duration_s
        while (left_s := until_s - time.monotonic()) > 0 and not stopping():
            time.sleep(min(left_s, POLL_S))

    def _learn(self) -> float:
        """Returns the seconds that it worked."""
        learner = self._learner
        learner.enabled = self.get_parameter("enabled").value
        if packet := learner.take_packet():
            self._weights_publisher.publish(messages.weights_message(packet))
            if self._memory:
                self._memory.keep(packet)
        if time.monotonic() > self._save_at_s:
            self._save()
        self._started = True
        started_s = time.monotonic()
        if not learner.update():
            try:
                transition = self._transitions.get(timeout=POLL_S)
            except queue.Empty:
                return 0.0
            started_s = time.monotonic()
            learner.observe(transition)
        for _ in range(self._transitions.qsize()):
            learner.observe(self._transitions.get_nowait())
        return time.monotonic() - started_s

    def _on_policy_weights(self, message: UInt8MultiArray) -> None:
        self._policy_weights = message
        if self._started:  # from now on they are only our own, sent back
            self.destroy_subscription(self._resume_subscription)

    def _on_image(self, message: Image) -> None:
        try:
            frame = messages.frame_of(message, self._config.observation.frame_shape)
        except ConfigError as error:
            self.get_logger().warning(f"Dropping a frame. {error}", throttle_duration_sec=5.0)
            return
        self._pairing.add_frame(messages.stamp_ns(message), frame)
        self._hand_over()

    def _on_state(self, message: JointState) -> None:
        if (state := messages.state_of(message, self._config.observation.state_names)) is not None:
            self._pairing.states.add(messages.stamp_ns(message), state)
            self._hand_over()

    def _on_applied_action(self, message: Joy) -> None:
        if (action := messages.action_of(message, self._config.action.size)) is not None:
            self._pairing.applied_actions.add(messages.stamp_ns(message), action)
            self._hand_over()

    def _hand_over(self) -> None:
        for transition in self._pairing.transitions():
            with suppress(queue.Full):
                self._transitions.put_nowait(transition)
