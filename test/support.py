"""Models at the published sizes, with random weights, and other things that several tests use."""

import resource
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from movie_lab.teachers.recipes import teacher_of
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.model.config import PlannerConfig
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.published import PUBLISHED, config_of
from movie_ros.model.weights import Packet
from movie_ros.recording.episodes import record
from sim_bridge.tasks import make_env

PERIOD_NS = 40_000_000
ACTIONS_AND_STATES = {"tdmpc": (6, 0), "modem": (28, 30), "tdmpc2": (6, 0)}
EXAMPLES = Path(__file__).parents[1] / "examples"


def robot(actions, states):
    """The observation and action specs of a made-up robot."""
    channels = [Channel(name=f"q{index}", unit="rad") for index in range(states)]
    axes = [Axis(name=f"u{index}", unit="rad", low=-1, high=1) for index in range(actions)]
    observation = ObservationSpec(height_px=32, width_px=32, state=channels)
    return observation, ActionSpec(axes=axes, period_s=PERIOD_NS / 1e9, stop="hold")


def random_model(kind):
    planner = PlannerConfig(horizon=3, iterations=2, samples=24, policy_samples=4, elites=6)
    config = config_of(replace(PUBLISHED[kind], width=32), "test", *robot(*ACTIONS_AND_STATES[kind]), planner)
    model = Model.untrained(config)
    # Fresh reward and value heads output zero, and would agree with anything.
    for parameter in model.world.requires_grad_(False).parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    model.encoder.requires_grad_(False)
    return model


def random_frame(model, seed=0):
    return np.random.default_rng(seed).integers(256, size=model.config.observation.frame_shape, dtype=np.uint8)


def packet_of(model, version=1, run_id="run", layout="none", nudge=0.0):
    eyes = Eyes(model, layout).requires_grad_(False)
    for parameter in eyes.encoder.parameters():
        parameter.add_(nudge)
    return Packet.of(eyes, model.base_hash(), run_id, version)


def teacher_episodes(task, shift, seeds):
    with closing(make_env(task, shift)) as env:
        teacher = teacher_of(task, env)
        return [record(env, lambda *_: teacher(env.teacher_state()), seed) for seed in seeds]


def teacher_transitions(task, shift, seeds):
    return [step for episode in teacher_episodes(task, shift, seeds) for step in episode.transitions(1)]


@contextmanager
def disk_that_fills_at(size_bytes):
    """No file may grow past that, in this process or in one that it starts."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size_bytes), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def command(*arguments):
    return [sys.executable, "-m", "movie_ros", *map(str, arguments)]


def run_command(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400, **options)


def assert_refused(done, *words):
    output = done.stdout + done.stderr
    assert done.returncode == 2, output
    assert "Traceback" not in output
    for word in words:
        assert word in done.stderr


XARM7_ORIGINS_M = "0 0 0.267", "0 0 0", "0 -0.293 0", "0.0525 0 0", "0.0775 -0.3425 0", "0 0 0", "0.076 0.097 0"


def urdf(origins_m, prefix=""):
    joints = (
        f'<joint name="{prefix}joint{number}"><origin xyz="{xyz}"/></joint>' for number, xyz in enumerate(origins_m, 1)
    )
    return f"<robot>{''.join(joints)}</robot>"
