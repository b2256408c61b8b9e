"""A frame's whole way in one process: camera, corrector, controller, learner, and the swap that comes back."""

from collections import deque

import numpy as np

from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.adaptation.monitor import CorrectorReading
from movie_ros.camera.resize import fitted
from movie_ros.control.controller import Controller
from movie_ros.core.environment import Frame, Sensed, Vector
from movie_ros.core.errors import WeightsError
from movie_ros.core.frames import RESET_GAP_PERIODS
from movie_ros.core.pairing import Pairing
from movie_ros.core.rollout import play_episode
from movie_ros.recording.results import EpisodeResult, RunResult
from movie_ros.view.corrector import Corrector
from sim_bridge.filming import Film, FrameSink
from sim_bridge.tasks import Simulation


class ClosedLoop:
    """Its clock counts control periods, so a run does not depend on how long anything takes."""

    def __init__(
        self,
        env: Simulation,
        controller: Controller,
        learner: Learner,
        result: RunResult,
        memory: Memory | None,
        corrector: Corrector | None,
        swap_delay_steps: int,
        on_frame: FrameSink | None,
    ) -> None:
        self._env = env
        self._controller = controller
        self._learner = learner
        self._result = result
        self._memory = memory
        self._corrector = corrector
        self._film = Film.for_reference(env, corrector.reference if corrector else None)
        self._swap_delay_steps = swap_delay_steps
        self._on_frame = on_frame
        self._pairing = Pairing(env.observation_spec, env.action_spec)
        self._period_ns = env.action_spec.period_ns
        self._stamp_ns = 0
        self._packets_in_flight: deque[tuple[int, bytes]] = deque()
        self._publish(delay_steps=0)

    def run_episode(self, seed: int, *, frozen_image: bool) -> None:
        """Adds it to the result. With `frozen_image` the policy sees one frame of another episode throughout."""
        env = self._env
        episode = EpisodeResult(shift=env.shift.name)
        frozen = self._unrelated_frame(seed) if frozen_image else None

        def act(step: int) -> Vector | None:
            filmed, frame, state = self._sense(episode, frozen)
            action = self._controller.act(self._stamp_ns, frame, state)
            if self._on_frame:
                self._on_frame(self._result, filmed, self._controller.corrected_frame())
            return action

        for step_result in play_episode(env, seed, act, env.delay_range_steps):
            episode.add(step_result)
            self._learn(step_result.applied)
        self._sense(episode, frozen)  # the last transition ends in this frame
        self._learn(np.zeros(env.action_spec.size, np.float32))
        self._stamp_ns += (RESET_GAP_PERIODS - 1) * self._period_ns
        self._finish(episode)

    def _sense(self, episode: EpisodeResult, frozen: Sensed | None) -> tuple[Frame, Frame, Vector]:
        """The camera's frame, the corrected one and the robot's state. Weights that are due are swapped in."""
        filmed = frozen or self._film.shot()
        state = self._env.robot_state()
        frame = self._corrected(filmed, episode)
        self._pairing.add_frame(self._stamp_ns, frame)
        self._pairing.states.add(self._stamp_ns, state)
        self._deliver_packets()
        return fitted(filmed.picture, self._env.observation_spec), frame, state

    def _learn(self, applied_action: Vector) -> None:
        self._pairing.applied_actions.add(self._stamp_ns, applied_action)
        for transition in self._pairing.transitions():
            self._learner.learn_from(transition)
            self._publish(self._swap_delay_steps)
        self._stamp_ns += self._period_ns

    def _finish(self, episode: EpisodeResult) -> None:
        report = self._learner.report()
        episode.adaptation_state = report.state
        episode.view_shifted = report.view_shifted
        self._result.episodes.append(episode)
        self._result.updates = report.updates
        self._result.adapt_cpu_s = report.cpu_s
        if self._memory:
            self._memory.save()

    def _corrected(self, filmed: Sensed, episode: EpisodeResult) -> Frame:
        if self._corrector is None:
            return filmed.picture
        correction = self._corrector.correct(filmed.picture, filmed.depth_m, filmed.joints)
        episode.add_view(correction.state)
        self._learner.correction = CorrectorReading.of(correction, self._corrector.reference)
        return fitted(correction.frame, self._env.observation_spec)

    def _publish(self, delay_steps: int) -> None:
        if packet := self._learner.take_packet():
            self._packets_in_flight.append((self._stamp_ns + delay_steps * self._period_ns, packet))
            if self._memory:
                self._memory.keep(packet)

    def _deliver_packets(self) -> None:
        while self._packets_in_flight and self._packets_in_flight[0][0] <= self._stamp_ns:
            _, packet = self._packets_in_flight.popleft()
            try:
                self._controller.swap(packet)
                self._result.swaps += 1
            except WeightsError:
                self._result.refused_weights += 1

    def _unrelated_frame(self, seed: int) -> Sensed:
        self._env.reset(seed + 1)
        return self._film.shot()
