"""Learns on the main thread and receives on another, so that a long update loses no frame."""

import queue
import threading
import time
from functools import partial
from pathlib import Path

import torch
from rclpy.parameter import Parameter
from std_msgs.msg import UInt8MultiArray

from movie_ros.adaptation.delivery import Delivery, may_start_afresh
from movie_ros.adaptation.freeze_note import FreezeNote
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory, save_snapshot
from movie_ros.adaptation.monitor import CorrectorReading
from movie_ros.core.errors import ConfigError, ControlError, WeightsError
from movie_ros.core.names import MAX_GPU_MEMORY_MB, MAX_THREADS, MIN_DUTY
from movie_ros.core.reports import MODEL_CAMERA, AdaptationReport, CameraReport, CorrectorReport, PolicyReport
from movie_ros.model.folder import load_model
from movie_ros.planning.backends import resolve_device
from movie_ros.ros import messages
from movie_ros.ros.control_services import ControlServices
from movie_ros.ros.managed import ManagedNode
from movie_ros.ros.node import POLL_S, Stopping
from movie_ros.ros.transition_feed import TransitionFeed

SAVE_PERIOD_S = 2.0
RECHECK_S = 0.02


class AdaptationNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("adaptation")
        self._turn = threading.Lock()  # held while the learning thread works, so that cleaning up waits for it

    def set_up(self) -> None:
        model = load_model(self.parameter("model", "", "The model folder."))
        method, settings = self.method_and_settings(model.config)
        seed = self.seed_parameter("Seeds new STNs and the choice of batches.")
        device = resolve_device(self.parameter("device", "auto", "auto, cpu or cuda."), settings.planner.precision)
        torch.set_num_threads(self.ranged_parameter("threads", 1, (1, MAX_THREADS), "CPU threads for learning."))
        self._duty = self.ranged_parameter("duty", 1.0, (MIN_DUTY, 1.0), "The most of its time that it learns.")
        # Time spent waiting for a busy core is no work to rest from. Time spent waiting for the GPU is.
        self._work_clock = time.thread_time if device == "cpu" else time.monotonic
        cap_mb = self.ranged_parameter("gpu_memory_mb", 0, (0, MAX_GPU_MEMORY_MB), "A cap on its tensors; 0 is none.")
        if cap_mb and device == "cuda":
            total_mb = torch.cuda.get_device_properties(0).total_memory / 1e6
            torch.cuda.set_per_process_memory_fraction(min(cap_mb / total_mb, 1.0))
        self._learner = Learner(model, method, settings.method, seed, device)
        self.parameter("enabled", True, "While false, adaptation is frozen.", read_only=False)
        memory = self.parameter("memory", "", "A file that keeps the adaptation across restarts.")
        self._memory = Memory(Path(memory).expanduser(), self._learner) if memory else None
        data_dir = Path(self.parameter("data_dir", ".", "Where adaptation/save writes.")).expanduser()
        launch_id = self.parameter("launch_id", "", "The same for each respawn, which so stays frozen or running.")
        self._snapshots = data_dir / "saved"
        self._freeze_note = FreezeNote(data_dir, launch_id) if launch_id else None
        if self._freeze_note and (enabled := self._freeze_note.read()) is not None:
            self.set_parameters([Parameter("enabled", value=enabled)])
        self._learner.enabled = self.get_parameter("enabled").value
        self._policy_weights: UInt8MultiArray | None = None
        self._save_problem: str | None = None
        self._delivery = Delivery(self._learner)
        self._started = False
        self._save_at_s = 0.0
        self._rest_until_s = 0.0

        self._correction_by_instance: dict[str, CorrectorReading] = {}
        self._board = self.follow_reports(self._hear_corrector)
        self._weights_publisher = self.publisher(messages.ADAPTATION_WEIGHTS)
        self._resume_subscription = self.subscribe(messages.POLICY_WEIGHTS, self._on_policy_weights)
        self._feed = TransitionFeed(self, model.config)
        acts = {"freeze": partial(self._switch, False), "resume": partial(self._switch, True)}
        others = {"reset": self._reset, "rollback": self._roll_back, "undo": self._undo, "save": self._save}
        self._controls = ControlServices(self, {**acts, **others}).queue

    def tear_down(self) -> None:
        with self._turn:
            self._autosave()

    def report(self) -> AdaptationReport:
        records = self._controls.records
        own = {
            "save_problem": self._save_problem,
            "controls": {record.number: record.message for record in records},
            "control_records": list(records),
            "clock_s": time.monotonic(),
        }
        return self._learner.report().model_copy(update=own if self._started else own | {"state": "starting"})

    def run(self, stopping: Stopping) -> None:
        done = threading.Event()
        receiver = threading.Thread(target=super().run, args=(done.is_set,))
        receiver.start()
        try:
            while not stopping() and receiver.is_alive():
                with self._turn:
                    wait_s = self._work() if self.active else POLL_S
                time.sleep(min(max(wait_s, 0), POLL_S))
        except torch.cuda.OutOfMemoryError:
            # Not a ConfigError, which would end the launch: the robot can carry on with the last good weights.
            self.get_logger().error("Out of GPU memory. Raise adapt_gpu_memory_mb, or lower the method's batch.")
            raise
        finally:
            done.set()
            receiver.join()

    def _work(self) -> float:
        """One round of the learning thread. Returns how long it should then rest, in seconds."""
        self._controls.work()
        self._follow_enabled()
        if not (self._started or self._resumed()):
            return RECHECK_S
        self._publish()
        self._started = True
        if time.monotonic() > self._save_at_s:
            self._autosave()
        if time.monotonic() > self._rest_until_s:
            worked_s = self._learn()
            self._rest_until_s = time.monotonic() + worked_s * (1 - self._duty) / self._duty
        return self._rest_until_s - time.monotonic()

    def _resumed(self) -> bool:
        """A restarted learner must not undo what the policy already has."""
        if self._policy_weights:
            try:
                self._learner.resume_from(self._policy_weights.data.tobytes())
            except WeightsError as error:
                self.get_logger().warning(f"Starting afresh, not from the policy's weights. {error}")
            return True
        return may_start_afresh(self._board.latest(PolicyReport), self._feed.first_frame_s, time.monotonic())

    def _learn(self) -> float:
        """Returns the seconds that it worked."""
        learner = self._learner
        transitions = self._feed.transitions
        started_s = self._work_clock()
        learner.correction = self._correction()
        if not learner.update():
            try:
                transition = transitions.get(timeout=POLL_S)
            except queue.Empty:
                return 0.0
            started_s = self._work_clock()
            learner.observe(transition)
        for _ in range(transitions.qsize()):
            learner.observe(transitions.get_nowait())
        return self._work_clock() - started_s

    def _hear_corrector(self) -> None:
        """A report of no frames, or from before another policy, says nothing of our frames."""
        report = self._board.latest(CorrectorReport, MODEL_CAMERA)
        if report and report.state and report.before_model:
            reading = CorrectorReading(
                report.state, report.shift_px, report.residual_px, report.width_px, report.in_3d, report.concern
            )
            self._correction_by_instance = {report.instance: reading}

    def _correction(self) -> CorrectorReading | None:
        """The corrector's last word stands while its camera node lives, since frames come back before reports do."""
        camera = self._board.latest(CameraReport)
        return self._correction_by_instance.get(camera.instance) if camera else None

    def _publish(self) -> None:
        if packet := self._delivery.packet_to_send(self._policy_report(), time.monotonic()):
            if self._memory:
                self._memory.keep(packet)
            self._weights_publisher.publish(messages.weights_message(packet))

    def _policy_report(self) -> PolicyReport | None:
        return self._board.fresh(PolicyReport, time.monotonic())

    def _autosave(self) -> None:
        self._save_at_s = time.monotonic() + SAVE_PERIOD_S
        try:
            if self._memory:
                self._memory.save()
            self._save_problem = None
        except ConfigError as error:  # learning goes on, and the next save tries again
            self._save_problem = str(error)
            self.get_logger().error(str(error), throttle_duration_sec=30.0)

    def _follow_enabled(self) -> str:
        """Returns a warning for whoever asked, or nothing."""
        enabled = self.get_parameter("enabled").value
        if enabled == self._learner.enabled:
            return ""
        self._learner.enabled = enabled
        try:
            if self._freeze_note:
                self._freeze_note.write(enabled=enabled)
        except ConfigError as error:
            warning = f"A respawn will forget whether adaptation is frozen. {error}"
            self.get_logger().warning(warning)
            return warning
        return ""

    def _switch(self, enabled: bool) -> str:
        already = "already " if self._learner.enabled == enabled else ""
        self.set_parameters([Parameter("enabled", value=enabled)])
        warning = self._follow_enabled()
        state = "running" if enabled else f"frozen, at version {self._learner.version}"
        return f"Adaptation is {already}{state}. {warning}".strip()

    def _reset(self) -> str:
        self._require_started()
        self._learner.reset()
        return self._delivered("the weights that the method starts from")

    def _roll_back(self) -> str:
        self._require_started()
        return self._delivered(f"the weights of version {self._learner.roll_back()}")

    def _undo(self) -> str:
        self._require_started()
        return self._delivered(f"the weights of version {self._learner.undo()} again")

    def _save(self) -> str:
        self._autosave()
        return save_snapshot(self._learner.newest, self._snapshots)

    def _require_started(self) -> None:
        if not self._started:
            raise ControlError("The adaptation node has not heard the policy yet, so nothing was changed.")

    def _delivered(self, what: str) -> str:
        self._publish()
        self._autosave()
        said = f"Version {self._learner.version} has {what}"
        while not self._delivery.confirmed(self._policy_report()):
            if self._delivery.overdue(time.monotonic()):
                raise ControlError(f"{said} and is on offer, but the policy has not confirmed that it uses it.")
            time.sleep(RECHECK_S)
        then = "Learning goes on from there." if self._learner.enabled else "Adaptation stays frozen."
        return f"{said}, and the policy uses it. {then}"

    def _on_policy_weights(self, message: UInt8MultiArray) -> None:
        self._policy_weights = message
        if self._started:  # from now on they are only our own, sent back
            self.destroy_subscription(self._resume_subscription)
