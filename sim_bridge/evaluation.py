"""One run in one process: the nodes' controller and learner, driven repeatably."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import Field, JsonValue

from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.adaptation.settings import RunSettings, resolve_settings
from movie_ros.camera.correcting import CropCorrector
from movie_ros.control.controller import Controller
from movie_ros.core.environment import episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import claimed
from movie_ros.core.paths import user_path
from movie_ros.core.settings import overridden
from movie_ros.core.specs import Spec
from movie_ros.model.catalog import black_box_of, fit_environment, model_folder, reference_folder, run_inputs
from movie_ros.model.folder import PREPARATION_FILE, Model, load_model
from movie_ros.recording.results import RunResult
from movie_ros.runtimes.threads import one_thread
from movie_ros.view.reference import Reference, load_reference
from sim_bridge.black_box_evaluation import evaluate_black_box
from sim_bridge.closed_loop import ClosedLoop
from sim_bridge.filming import FrameSink
from sim_bridge.shifts.schedule import Schedule
from sim_bridge.tasks import make_env, require_task

EVAL_PREFIX = "eval."


class EvalSettings(Spec):
    # From a transition's last frame to the first frame planned with what was learned from it.
    swap_delay_steps: int = Field(default=2, ge=0, le=10_000)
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
    reference: Reference | None


def plan_run(
    task: str,
    shift: str,
    method: str,
    episodes: int,
    model: str | Path | None,
    shift_at: Sequence[str],
    settings: Mapping[str, object],
    reference: str | Path | None = None,
) -> RunPlan:
    """Check and resolve a run's arguments."""
    require_task(task)
    if episodes < 1:
        raise ConfigError(f"episodes must be at least 1, got {episodes}.")
    schedule = Schedule(shift, shift_at, episodes)
    folder = model_folder(task, model)
    loaded = load_model(folder)
    given = dict(settings)
    for_eval = {key.removeprefix(EVAL_PREFIX): given.pop(key) for key in settings if key.startswith(EVAL_PREFIX)}
    options = overridden(EvalSettings(), for_eval, "eval setting")
    resolved = resolve_settings(method, loaded.config.planner, given)
    record = {**resolved.flattened(), **{EVAL_PREFIX + key: value for key, value in options}}
    record["shift_at"] = list(shift_at)
    record["preparation_sha256"] = loaded.config.sha256.get(PREPARATION_FILE)  # the model's hash leaves it out
    if backgrounds := schedule.files():  # by name and size, since they may be gigabytes
        listing = repr([(file.name, file.stat().st_size) for file in backgrounds])
        record["backgrounds_sha256"] = hashlib.sha256(listing.encode()).hexdigest()
    home = None
    if home_folder := reference_folder(folder, method, reference):
        home = load_reference(home_folder)
        record["reference_sha256"] = home.fingerprint()
    planned = loaded.with_planner(resolved.planner)
    return RunPlan(folder, planned, loaded.base_hash(), schedule, resolved, options, record, home)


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
    reference: str | Path | None = None,
    on_episode: Callable[[RunResult], None] | None = None,
    on_frame: FrameSink | None = None,
    policy: str | Path | None = None,
) -> RunResult:
    """Run `episodes` episodes in a row, adapting from the first step. The same arguments give the same result."""
    if not 0 <= seed < 2**64:
        raise ConfigError(f"seed must be at least 0 and below 2**64, got {seed}.")
    if black_box := black_box_of(task, policy, model, method, memory):
        return evaluate_black_box(
            task,
            black_box,
            shift=shift,
            episodes=episodes,
            seed=seed,
            shift_at=shift_at,
            settings=settings,
            reference=reference,
            on_episode=on_episode,
            on_frame=on_frame,
        )
    require_task(task)
    folder = model_folder(task, model, memory)
    plan = plan_run(task, shift, method, episodes, folder, shift_at, settings or {}, reference)
    loaded = plan.model
    resolved = plan.settings
    options = plan.options
    memory_file = user_path(memory) if memory else None
    with claimed([memory_file], run_inputs(plan.folder, reference)), closing(make_env(task)) as env, one_thread():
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
        kept = Memory(memory_file, learner) if memory_file else None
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
        corrector = CropCorrector(plan.reference) if plan.reference else None
        loop = ClosedLoop(env, controller, learner, result, kept, corrector, options.swap_delay_steps, on_frame)
        for episode in range(episodes):
            env.shift = plan.schedule.at(episode)
            loop.run_episode(episode_seed(seed, episode), frozen_image=options.frozen_image)
            result.complete = episode == episodes - 1
            if on_episode:
                on_episode(result)
    return result


def _scramble_dynamics(model: Model, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)
    for weights in model.world.dynamics.parameters():
        weights.copy_(weights.flatten()[torch.randperm(weights.numel(), generator=generator)].view_as(weights))
