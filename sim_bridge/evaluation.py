"""One run in one process: the nodes' controller and learner, driven repeatably."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue, NonNegativeInt

from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.adaptation.settings import RunSettings, resolve_settings
from movie_ros.control.controller import Controller
from movie_ros.core.environment import DelayLine, Frame, episode_seed
from movie_ros.core.errors import ConfigError, WeightsError
from movie_ros.core.files import require_writable
from movie_ros.core.frames import RESET_GAP_PERIODS
from movie_ros.core.pairing import Pairing
from movie_ros.core.settings import overridden
from movie_ros.core.specs import Spec
from movie_ros.model.catalog import fit_environment, model_folder
from movie_ros.model.folder import PREPARATION_FILE, Model, load_model
from movie_ros.recording.results import EpisodeResult, RunResult
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import Simulation, make_env, require_task

EVAL_PREFIX = "eval."
FrameSink = Callable[[RunResult, Frame, Frame], None]  # the run so far, the camera's frame, the policy's


class EvalSettings(Spec):
    # From a transition's last frame to the first frame planned with what was learned from it.
    swap_delay_steps: NonNegativeInt = 2
    scrambled_dynamics: bool = False  # an ablation: shows that planning relies on the learned model
    frozen_image: bool = False  # an ablation: the policy sees one frame throughout, from another episode


@dataclass(frozen=True)
class RunPlan:
    folder: Path
    model: Model  # with the run's planner settings
    model_hash: str
    schedule: Schedule
    settings: RunSettings
    options: EvalSettings
    record: dict[str, JsonValue]  # for the result file


def plan_run(
    task: str,
    shift: str,
    method: str,
    episodes: int,
    model: str | Path | None,
    shift_at: Sequence[str],
    settings: Mapping[str, object],
) -> RunPlan:
    """Check and resolve a run's arguments."""
    require_task(task)
    if episodes < 1:
        raise ConfigError(f"episodes must be at least 1, got {episodes}.")
    schedule, folder = Schedule(shift, shift_at, episodes), model_folder(task, model)
    loaded, given = load_model(folder), dict(settings)
    for_eval = {key.removeprefix(EVAL_PREFIX): given.pop(key) for key in settings if key.startswith(EVAL_PREFIX)}
    options = overridden(EvalSettings(), for_eval, "eval setting")
    resolved = resolve_settings(method, loaded.config.planner, given)
    record = {**resolved.flattened(), **{EVAL_PREFIX + key: value for key, value in options}}
    record["shift_at"] = list(shift_at)
    record["preparation_sha256"] = loaded.config.sha256.get(PREPARATION_FILE)  # the model's hash leaves it out
    return RunPlan(
        folder, loaded.with_planner(resolved.planner), loaded.base_hash(), schedule, resolved, options, record
    )


def evaluate(
    task: str,
    *,
    shift: str = "none",
    method: str = "live",
    episodes: int = 20,
    seed: int = 0,
    model: str | Path | None = None,
    shift_at: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    memory: str | Path | None = None,
    device: str = "cpu",
    backend: str = "onnx",
    on_episode: Callable[[RunResult], None] | None = None,
    on_frame: FrameSink | None = None,
) -> RunResult:
    """Run `episodes` episodes in a row, adapting from the first step. The same arguments give the same result."""
    if seed < 0:
        raise ConfigError(f"seed must be at least 0, got {seed}.")
    plan = plan_run(task, shift, method, episodes, model, shift_at, settings or {})
    loaded, resolved, options = plan.model, plan.settings, plan.options
    with closing(make_env(task)) as env, _one_thread():
        fit_environment(env, task, loaded.config, plan.folder)
        for named in plan.schedule:  # a task may refuse one
            env.shift = named
        if options.scrambled_dynamics:
            _scramble_dynamics(loaded, seed)
        controller = Controller(loaded, device=device, backend=backend, seed=seed)
        learner = Learner(loaded, method, resolved.method, seed, controller.device)
        if resolved.tunes_dynamics and (controller.device, controller.backend) != ("cpu", "torch"):
            raise ConfigError(
                "dynamics_rate needs device 'cpu' and back end 'torch', which share the learner's dynamics."
            )
        if memory:
            require_writable(Path(memory))
        kept = Memory(Path(memory), learner) if memory else None
        record = plan.record | {"device": controller.device, "backend": controller.backend}
        result = RunResult(
            task=task,
            shift=shift,
            method=method,
            seed=seed,
            model_hash=plan.model_hash,
            settings=record,
            metric="success" if env.reports_success else "return",
        )
        loop = _Loop(env, controller, learner, Pairing(loaded.config.observation, loaded.config.action), result, kept)
        for episode in range(episodes):
            env.shift = plan.schedule.at(episode)
            loop.run_episode(episode_seed(seed, episode), options, on_frame)
            result.complete = episode == episodes - 1
            if on_episode:
                on_episode(result)
    return result


class _Loop:
    def __init__(
        self,
        env: Simulation,
        controller: Controller,
        learner: Learner,
        pairing: Pairing,
        result: RunResult,
        memory: Memory | None,
    ) -> None:
        self._env, self._controller, self._learner, self._pairing = env, controller, learner, pairing
        self._result, self._memory = result, memory
        self._period_ns = env.action_spec.period_ns
        self._stamp_ns = 0
        self._packets_in_flight: deque[tuple[int, bytes]] = deque()
        self._publish(delay_steps=0)

    def run_episode(self, seed: int, options: EvalSettings, on_frame: FrameSink | None) -> None:
        env, pairing = self._env, self._pairing
        frozen = _unrelated_frame(env, seed) if options.frozen_image else None
        env.reset(seed)
        delay, episode = DelayLine(seed, env.delay_range_steps), EpisodeResult(shift=env.shift.name)
        for acting in _steps_then_last_frame(episode, env.episode_steps):
            frame, state = env.frame() if frozen is None else frozen, env.robot_state()
            applied = np.zeros(env.action_spec.size, np.float32)
            self._deliver_packets()
            if acting:
                outcome = env.step(delay.exchange(self._controller.act(self._stamp_ns, frame, state)))
                episode.add(outcome)
                applied = outcome.applied
                if on_frame:
                    on_frame(self._result, frame, self._controller.corrected_frame())
            pairing.add_frame(self._stamp_ns, frame)
            pairing.states.add(self._stamp_ns, state)
            pairing.applied_actions.add(self._stamp_ns, applied)
            for transition in pairing.transitions():
                self._learner.observe(transition)
                while self._learner.update():
                    pass
                self._publish(options.swap_delay_steps)
            self._stamp_ns += self._period_ns
        self._stamp_ns += (RESET_GAP_PERIODS - 1) * self._period_ns
        report = self._learner.report()
        self._result.updates, self._result.adapt_cpu_s = report.updates, report.cpu_s
        episode.adaptation_state, episode.view_shifted = report.state, report.view_shifted
        self._result.episodes.append(episode)
        if self._memory:
            self._memory.save()

    def _publish(self, delay_steps: int) -> None:
        if packet := self._learner.take_packet():
            self._packets_in_flight.append((self._stamp_ns + delay_steps * self._period_ns, packet))
            if self._memory:
                self._memory.keep(packet)

    def _deliver_packets(self) -> None:
        while self._packets_in_flight and self._packets_in_flight[0][0] <= self._stamp_ns:
            try:
                self._controller.swap(self._packets_in_flight.popleft()[1])
                self._result.swaps += 1
            except WeightsError:
                self._result.refused_weights += 1


def _steps_then_last_frame(episode: EpisodeResult, most_steps: int) -> Iterator[bool]:
    while not episode.over(most_steps):
        yield True
    yield False


def _unrelated_frame(env: Simulation, seed: int) -> Frame:
    env.reset(seed + 1)
    return env.frame()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums split over threads round differently, so a result would depend on the core count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _scramble_dynamics(model: Model, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)
    for weights in model.world.dynamics.parameters():
        weights.copy_(weights.flatten()[torch.randperm(weights.numel(), generator=generator)].view_as(weights))
