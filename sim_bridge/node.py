"""The simulated camera and robot, as one node. Physics and rendering stay on its one thread."""

import gc
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from sensor_msgs.msg import Joy

from movie_ros.camera.resize import fitted
from movie_ros.core.environment import Vector, episode_seed
from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.frames import RESET_GAP_PERIODS
from movie_ros.core.names import CLOCKS, MAX_STEPS
from movie_ros.core.reports import REPORT_PERIOD_S, AdaptationReport, CameraReport, PolicyReport, StatusReport
from movie_ros.core.rollout import NO_DELAY, play_episode
from movie_ros.core.share_alarm import ShareAlarm
from movie_ros.model.catalog import fit_environment, model_folder, read_config
from movie_ros.recording.results import EpisodeEvent, EpisodeResult, RunResult, Stopwatch
from movie_ros.ros import messages
from movie_ros.ros.node import POLL_S, ReportingNode, Stopping, age_s
from movie_ros.ros.view_watch import watch_before_model
from sim_bridge.filming import Film
from sim_bridge.run_log import RunLog
from sim_bridge.shifts import SHIFTS, parse_shift
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import make_env

ACTION_HOLD_NS = 200_000_000
PROMPT_WITHIN_PERIODS = 0.75  # the rest of the period is for the physics and the next frame
REPEAT_FRAME_AFTER_S = 0.5  # in lockstep, a lost frame would otherwise stop the run
OPTIONAL_NODES_PATIENCE_S = 30.0  # importing torch on a busy machine
PORTRAIT_PX = 256
AWAITED_FRAMES = 1000  # an answer to a frame older than these is not timed


class _StopRequested(Exception):
    pass


class SimNode(ReportingNode):
    def __init__(self) -> None:
        super().__init__("camera")
        task = self.parameter("task", "xarm-push", "The simulated task.")
        shift = self.parameter("shift", "none", "The camera shift. Setting it moves the camera now.", read_only=False)
        changes = list(filter(str.strip, self.parameter("shift_at", "", "EPISODE:SHIFT;EPISODE:SHIFT").split(";")))
        self._episodes = self.ranged_parameter("episodes", 20, (0, MAX_STEPS), "How many to run; 0 runs until stopped.")
        self._schedule = Schedule(shift, changes, self._episodes or None)
        clock = self.parameter("clock", "realtime", "realtime or lockstep.")
        require_known("clock", clock, CLOCKS)
        self._realtime = clock == "realtime"
        out = self.parameter("out", "", "A JSON file for the results.")
        self._env = make_env(task)
        for named in self._schedule:  # a task may refuse one
            self._env.shift = named
        self._black_box = self.parameter("policy", "", "Someone else's policy, if that acts in a model's place.")
        if self._black_box:
            method, settings = "none", {"policy": Path(self._black_box).name}
        else:
            method, settings = self._fit_model(task)
        self._result = RunResult(
            task=task,
            shift=shift,
            method=method,
            seed=self.seed_parameter("Seeds start states and sensor noise."),
            model_hash="",
            settings={**settings, "clock": clock, "shift_at": list(changes)},
            metric="success" if self._env.reports_success else "return",
        )
        self._log = RunLog(self._result, Path(out) if out else None)
        self._period_ns = self._env.action_spec.period_ns
        self._stamp_ns = 0
        self._frames = 0
        self._tick_s = 0.0
        self._answer_took_s = 0.0
        self._frame_at_s: float | None = None
        self._answer: tuple[int, Vector | None] = (0, None)  # a frame's stamp, and the action for it
        self._sent_at_s: dict[int, float] = {}
        self._stopwatch = Stopwatch(self._env.action_spec.period_s)
        self._late_alarm = ShareAlarm()

        self._board = self.follow_reports()
        self._images = self.publisher(messages.CAMERA_IMAGE)
        self._portraits = self.publisher(messages.SIM_PORTRAIT)
        self._states = self.publisher(messages.ROBOT_STATE)
        self._applied = self.publisher(messages.APPLIED_ACTION)
        self._events = self.publisher(messages.EPISODE)
        self.subscribe(messages.POLICY_ACTION, self._on_action)
        self._save_problem: str | None = None
        self._watch = watch_before_model(self, None, wait=not self._realtime, before_model=not self._black_box)
        self._film = Film.for_reference(self._env, self._watch.reference if self._watch else None)
        self._corrects_from = self.ranged_parameter(
            "correct_from", 0, (0, MAX_STEPS), "The first episode that the corrector is used in."
        )
        self._uncorrected = self.publisher(messages.SIM_CAMERA)
        self.add_on_set_parameters_callback(self._on_parameters)

    def _fit_model(self, task: str) -> tuple[str, dict[str, Any]]:
        """Returns the run's method and settings."""
        folder = model_folder(task, self.parameter("model", "", "The policy's model folder, to check its fit."))
        config = read_config(folder)
        fit_environment(self._env, task, config, folder)
        method, settings = self.method_and_settings(config)
        return method, settings.flattened()

    def report(self) -> CameraReport:
        return CameraReport(
            frames=self._frames,
            frame_age_s=age_s(self._frame_at_s),
            simulated=True,
            metric=self._result.metric,
            late_share=self._late_alarm.share,
            shift=self._env.shift.name,
            shifts=list(SHIFTS),
            warning=self._save_problem,
        )

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            for text in (one.value for one in parameters if one.name == "shift"):
                # Whoever can reach the dashboard must not get to import code.
                self._env.shift = shift = parse_shift(str(text), plugins=False)
                self._schedule.hold(shift)
                self._result.settings["shift_set_while_running"] = True
                self.send_report()  # so that each of two quick changes is an event
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def run(self, stopping: Stopping) -> None:
        self._stopping = stopping
        with closing(self._env), closing(self._log):
            try:
                self._film.shot()  # the first render is slow
                gc.freeze()
                self._await_other_nodes()
                while not self._result.complete:
                    self._run_episode(self._log.episodes)
                    self._result.complete = self._log.episodes == self._episodes
                    if self._log.save_due:
                        self._save()
                self._spin(2 * REPORT_PERIOD_S)  # for the other nodes' final counts
            except _StopRequested:
                pass
            self._save()
        if self._save_problem:
            raise ConfigError(self._save_problem)

    def _await_other_nodes(self) -> None:
        def policy_ready() -> bool:
            linked = self._images.get_subscription_count() and self.count_publishers(messages.POLICY_ACTION.name)
            return bool(linked and self._board.latest(PolicyReport))

        def others_ready() -> bool:
            if self._black_box:
                return self._board.latest(StatusReport) is not None
            policy = self._board.latest(PolicyReport)
            learner = self._board.latest(AdaptationReport)
            if not (policy and learner and self._board.latest(StatusReport)) or learner.state == "starting":
                return False
            return policy.applied_version >= learner.published_version or policy.refused_weights > 0

        while not self._spin(15.0, until=policy_ready):
            self.get_logger().warning("Waiting for the policy node.")
        if not self._spin(OPTIONAL_NODES_PATIENCE_S, until=others_ready):
            self.get_logger().warning("Starting without the adaptation or status node.")
        self._stamp_ns = self.get_clock().now().nanoseconds
        self._tick_s = time.monotonic()

    def _run_episode(self, number: int) -> None:
        env = self._env
        seed = episode_seed(self._result.seed, number)
        env.shift = self._schedule.at(number)
        # In real time, the delay is however long the policy takes.
        steps = play_episode(env, seed, self._act, NO_DELAY if self._realtime else env.delay_range_steps)
        episode = EpisodeResult(shift=env.shift.name)
        self._advance(RESET_GAP_PERIODS)
        self._answer = (self._stamp_ns - 1, None)  # answers to the last episode no longer count
        self._announce(number, "start", episode)
        for result in steps:
            self._applied.publish(messages.action_message(result.applied, messages.header(self._stamp_ns)))
            episode.add(result)
            self._advance(1)
        self._publish_observation()
        at_rest = np.zeros(env.action_spec.size, np.float32)
        self._applied.publish(messages.action_message(at_rest, messages.header(self._stamp_ns)))
        if self._realtime:  # or saving the results would count as this frame's latency
            self._spin(2 * env.action_spec.period_s, until=self._answered)
        else:
            self._awaited_action()
        if learner := self._board.fresh(AdaptationReport, time.monotonic()):
            episode.adaptation_state = learner.state
            episode.view_shifted = learner.view_shifted
        episode.shift = env.shift.name
        progress = self._log.add(episode)
        self._announce(number, "end", episode)
        self.get_logger().info(progress)

    def _act(self, step: int) -> Vector | None:
        """Publishes this step's observation. In real time an action takes effect at the first tick after it arrives."""
        held = self._held_action()
        self._publish_observation()
        if not self._realtime:
            return self._awaited_action()
        if self._env.delay_range_steps == NO_DELAY:
            # This task's models allow for no delay, so a prompt answer counts from its frame's time.
            self._spin(PROMPT_WITHIN_PERIODS * self._env.action_spec.period_s, until=self._answered)
            return self._held_action()
        return held

    def _advance(self, periods: int) -> None:
        """Go on to a later frame's time, and have that frame ready when it comes."""
        shot = self._film.shot()
        self._filmed = picture = shot.picture
        if self._watch and self._log.episodes >= self._corrects_from:
            picture = self._watch.corrected(picture, shot.depth_m, shot.joints)
        self._frame = fitted(picture, self._env.observation_spec)
        period_s = self._period_ns / 1e9
        # After a stall, skip the missed ticks: racing through them would starve the policy.
        periods = max(periods, int((time.monotonic() - self._tick_s) / period_s)) if self._realtime else periods
        self._tick_s += periods * period_s
        if self._realtime:
            self._spin(self._tick_s - time.monotonic())
            if self._frames:
                self._late_alarm.add(faulty=not self._answered() or self._answer_took_s > period_s)
        self._stamp_ns += periods * self._period_ns

    def _publish_observation(self) -> None:
        names = self._env.observation_spec.state_names
        stamped = messages.header(self._stamp_ns)
        self._states.publish(messages.state_message(names, self._env.robot_state(), stamped))
        self._frames += 1
        self._frame_at_s = self._sent_at_s[self._stamp_ns] = time.monotonic()
        if len(self._sent_at_s) > AWAITED_FRAMES:
            del self._sent_at_s[next(iter(self._sent_at_s))]
        self._publish_frame()
        if self._uncorrected.get_subscription_count():
            self._uncorrected.publish(messages.image_message(self._filmed, stamped))
        if self._portraits.get_subscription_count():
            self._portraits.publish(messages.image_message(self._env.portrait(PORTRAIT_PX), stamped))

    def _publish_frame(self) -> None:
        self._images.publish(messages.image_message(self._frame, messages.header(self._stamp_ns, "camera")))

    def _on_action(self, message: Joy) -> None:
        stamp_ns = messages.stamp_ns(message)
        if stamp_ns in self._sent_at_s:
            self._answer_took_s = time.monotonic() - self._sent_at_s[stamp_ns]
            self._stopwatch.add(1e3 * self._answer_took_s)
            self._sent_at_s = {later: sent_s for later, sent_s in self._sent_at_s.items() if later > stamp_ns}
            if stamp_ns > self._answer[0]:
                self._answer = stamp_ns, messages.action_of(message, self._env.action_spec.size)

    def _held_action(self) -> Vector | None:
        stamp_ns, action = self._answer
        return action if self._stamp_ns - stamp_ns <= ACTION_HOLD_NS else None

    def _answered(self) -> bool:
        return self._answer[0] == self._stamp_ns

    def _awaited_action(self) -> Vector | None:
        while not self._spin(REPEAT_FRAME_AFTER_S, until=self._answered):
            self._publish_frame()
        return self._answer[1]

    def _spin(self, duration_s: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Serve callbacks until `until` holds or the time is up, and return which."""
        deadline_s = time.monotonic() + duration_s
        while not until():
            if self._stopping():
                raise _StopRequested
            self.spinner.spin_once(min(max(deadline_s - time.monotonic(), 0.0), POLL_S))
            if time.monotonic() >= deadline_s:
                return until()
        return True

    def _announce(self, number: int, event: Literal["start", "end"], episode: EpisodeResult) -> None:
        fields = episode.model_dump(include={"shift"} if event == "start" else None)
        fields |= {"episode": number, "event": event, "stamp_ns": self._stamp_ns}
        self._events.publish(messages.json_message(EpisodeEvent.model_validate(fields)))

    def _save(self) -> None:
        result = self._result
        # A run that never finished an episode must not replace an earlier run's file.
        if not self._log.episodes:
            return
        if policy := self._board.latest(PolicyReport):
            result.model_hash = policy.base_hash
            result.swaps = policy.swaps
            result.refused_weights = policy.refused_weights
            result.settings |= {"device": policy.device, "backend": policy.backend}
        if learner := self._board.latest(AdaptationReport):
            result.updates = learner.updates
            result.adapt_cpu_s = learner.cpu_s
        result.timing = self._stopwatch.timing(self._frames)
        try:
            self._log.save()
            self._save_problem = None
        except ConfigError as error:  # the run goes on, and the next save holds every episode
            self._save_problem = str(error)
