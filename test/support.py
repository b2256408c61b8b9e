"""Models at the published sizes, with random weights, and other things that several tests use."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import torch

from movie_ros.core.pairing import Observation, Transition
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.model.config import BackboneConfig, Convolution, EncoderConfig, ModelConfig, PlannerConfig
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.weights import Packet
from sim_bridge.tasks import make_env, teacher_of

PERIOD_NS = 40_000_000
# kind: image side, stack, (kernel, stride) of each convolution, latent size, actions, robot state
PUBLISHED = {
    "tdmpc": (84, 3, [(7, 2), (5, 2), (3, 2), (3, 2)], 50, 6, 0),
    "modem": (224, 2, [(7, 2), (5, 2), (3, 2), (3, 2), (3, 2), (3, 2)], 50, 28, 30),
    "tdmpc2": (64, 3, [(7, 2), (5, 2), (3, 2), (3, 1)], 512, 6, 0),
}


def random_model(kind):
    side, stack, layers, latent, actions, states = PUBLISHED[kind]
    encoder = EncoderConfig(
        convolutions=[Convolution(channels=32, kernel=kernel, stride=stride) for kernel, stride in layers],
        **({"pixel_offset": 0.5, "final_relu": False, "head": None} if kind == "tdmpc2" else {}),
    )
    config = ModelConfig(
        task="test",
        backbone=BackboneConfig(kind=kind, encoder=encoder, latent_size=latent, width=32),
        observation=ObservationSpec(
            height_px=side,
            width_px=side,
            frame_stack=stack,
            state=[Channel(name=f"q{index}", unit="rad") for index in range(states)],
            state_is_input=bool(states),
        ),
        action=ActionSpec(
            axes=[Axis(name=f"u{index}", unit="rad", low=-1, high=1) for index in range(actions)],
            period_s=PERIOD_NS / 1e9,
            stop="hold",
        ),
        planner=PlannerConfig(horizon=3, iterations=2, samples=24, policy_samples=4, elites=6),
    )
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


def teacher_transitions(task, shift, seeds):
    with closing(make_env(task, shift)) as env:
        teacher, transitions = teacher_of(task), []
        for seed in seeds:
            env.reset(seed)
            before = Observation(env.frame()[None], env.robot_state())
            for _ in range(env.episode_steps):
                action = env.step(teacher(env.scene_state())).applied
                transitions.append(Transition(before, action, Observation(env.frame()[None], env.robot_state())))
                before = transitions[-1].after
        return transitions


def command(*arguments):
    return [sys.executable, "-m", "movie_ros", *map(str, arguments)]


def run_command(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400)


def assert_refused(done, *words):
    output = done.stdout + done.stderr
    assert done.returncode == 2, output
    assert "Traceback" not in output
    for word in words:
        assert word in done.stderr
