"""TD-MPC at its paper's size for the xArm, with random weights, and made-up transitions for it."""

import numpy as np
import torch

from movie_ros.core.frames import FrameStack
from movie_ros.core.pairing import Observation, Transition
from movie_ros.core.specs import ActionSpec, Axis, ObservationSpec
from movie_ros.model.config import ModelConfig, PlannerConfig
from movie_ros.model.folder import Model
from movie_ros.model.published import PUBLISHED, config_of

AXES = 4
EPISODE_STEPS = 50


def paper_model() -> Model:
    axes = tuple(Axis(name=f"u{index}", unit="1", low=-1, high=1) for index in range(AXES))
    action = ActionSpec(axes=axes, period_s=0.04, stop="zero")
    observation = ObservationSpec(height_px=84, width_px=84)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = Model.untrained(config_of(PUBLISHED["tdmpc"], "paper-size", observation, action, PlannerConfig()))
        # Fresh reward and value heads output zero, and would agree with anything.
        for parameter in model.world.requires_grad_(False).parameters():
            parameter.add_(0.03 * torch.randn_like(parameter))
    model.encoder.requires_grad_(False)
    return model


def random_transitions(config: ModelConfig, count: int) -> list[Transition]:
    """In unbroken episodes, so that neighbours share frames as real ones do."""
    rng = np.random.default_rng(0)
    spec = config.observation
    transitions = list[Transition]()
    while len(transitions) < count:
        stack = FrameStack(spec.frame_stack, period_ns=1)
        seen = []
        for stamp_ns in range(EPISODE_STEPS + 1):
            stack.push(stamp_ns, rng.integers(256, size=spec.frame_shape, dtype=np.uint8))
            seen.append(Observation(stack.stacked(), rng.standard_normal(len(spec.state), np.float32)))
        actions = rng.uniform(-1, 1, (EPISODE_STEPS, config.action.size)).astype(np.float32)
        transitions += map(Transition, seen, actions, seen[1:])
    return transitions[:count]
