"""Makes what `live` needs, from a trained model and its training-view footage."""

import itertools
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, Span, SpanCutter
from movie_ros.adaptation.objective import SPAN_STEPS, Errors, shows_motion
from movie_ros.core.environment import Environment, Vector
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images
from movie_ros.model.localiser import Localiser
from movie_ros.model.preparation import LANDMARK_COUNT, Preparation
from movie_ros.training.geometry import AZIMUTH, ROLL
from movie_ros.training.optimise import Progress, minimise
from movie_ros.training.reprojection import Footage

PROBE_FRAMES, PROBE_UPDATES = 8192, 2000
# Spaced so that the localiser's range reaches from each to the next.
START_AZIMUTHS_DEG, START_ROLLS_DEG = (0, 40, -40, 80, -80), (0, 35, -35)
FLIPPED_ROLLS_DEG = (70, -70, 105, -105, 140, -140, 180)


def prepare(
    model: Model, localiser: Localiser, footage: Footage, robot_states: Tensor, spans: list[Span], progress: Progress
) -> Preparation:
    """`robot_states` go with the footage's frames. `spans` show the task being done on the training view."""
    preparation = Preparation(model.config)
    preparation.localiser = localiser
    preparation.starts = _starts(footage)
    work_area = footage.surface.work_area
    preparation.landmarks = work_area[torch.randperm(len(work_area))[:LANDMARK_COUNT]]

    states = robot_states[:PROBE_FRAMES]
    with torch.no_grad():
        chunks = footage.frames[:PROBE_FRAMES].split(64)
        latents = model.world.latent(torch.cat([model.encoder(to_images(part)[:, None]) for part in chunks]), states)
    preparation.latent_variance = latents.var(0).mean()
    if probe := preparation.probe:
        preparation.state_mean, preparation.state_std = states.mean(0), states.std(0).clamp(min=1e-6)
        standardised = (states - preparation.state_mean) / preparation.state_std

        def loss() -> Tensor:
            index = torch.randint(len(latents), (256,))
            return torch.nn.functional.smooth_l1_loss(probe(latents[index]), standardised[index], beta=0.05)

        minimise(loss, probe.parameters(), PROBE_UPDATES, 1e-2, progress)
    with torch.no_grad():
        errors = Errors.of(Eyes(model), Batch.of(spans, "cpu"), model.world, preparation)
    preparation.usual_losses = torch.stack([errors.dynamics, errors.state])
    return preparation


def sample_spans(env: Environment, actor: Callable[[], Vector], seeds: Iterable[int]) -> list[Span]:
    spans = []
    for seed in seeds:
        env.reset(seed)
        cutter, before = SpanCutter(SPAN_STEPS), Observation(env.frame()[None], env.robot_state())
        for _ in range(env.episode_steps):
            action = env.step(actor()).applied
            after = Observation(env.frame()[None], env.robot_state())
            spans.append(cutter.add(Transition(before, action, after)))
            before = after
    return [span for span in spans[::SPAN_STEPS] if span and shows_motion(span)]


def _starts(footage: Footage) -> Tensor:
    angles_deg = [(azimuth, roll) for roll, azimuth in itertools.product(START_ROLLS_DEG, START_AZIMUTHS_DEG)]
    angles_deg += [(0, roll) for roll in FLIPPED_ROLLS_DEG]
    moves = torch.zeros(len(angles_deg), 7)
    moves[:, [AZIMUTH, ROLL]] = torch.tensor(angles_deg).float().deg2rad()
    return footage.surface.cameras(moves, torch.full((len(moves),), 0.75)).homography
