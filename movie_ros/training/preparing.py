"""Makes what `live` needs, from a trained model and its training-view footage."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from movie_ros.adaptation.buffer import Batch, Span, SpanCutter
from movie_ros.adaptation.motion import shows_motion
from movie_ros.adaptation.objective import standardised_errors
from movie_ros.adaptation.strategies import Prepared
from movie_ros.core.errors import ConfigError
from movie_ros.model.config import ModelConfig
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_images
from movie_ros.model.localiser import Localiser
from movie_ros.model.preparation import LANDMARK_COUNT, Preparation
from movie_ros.recording.episodes import Episode
from movie_ros.training.geometry import AZIMUTH, ROLL
from movie_ros.training.optimise import Progress, minimise
from movie_ros.training.perception import fit_localiser
from movie_ros.training.recipe import PreparingRecipe
from movie_ros.training.reprojection import Footage, spread
from movie_ros.training.stages import Stages

SPAN_STEPS = Prepared.span_steps
PROBE_FRAMES = 8192
PROBE_UPDATES = 2000
MIN_SPANS = 16  # two trials' worth, to measure the usual loss by
MAX_SPANS = 256  # they are encoded as one batch
READABLE_BELOW = 0.25  # the probe's mean error, in standard deviations of the channel
IGNORED_STD = 1e6
# Spaced so that the localiser's range reaches from each to the next.
START_AZIMUTHS_DEG = (0, 40, -40, 80, -80)
START_ROLLS_DEG = (0, 35, -35)
FLIPPED_ROLLS_DEG = (70, -70, 105, -105, 140, -140, 180)


def prepared(
    model: Model,
    footage: Footage,
    episodes: Sequence[Episode],
    recipe: PreparingRecipe,
    stages: Stages,
    sibling: Model | None = None,
    probed: tuple[Tensor, Tensor] | None = None,
) -> Model:
    """`episodes` show the task being done on the training view.

    The probe learns from them too, or else from the single frames that are `probed`, with the robot's states.
    """
    spans = moving_spans(episodes, model.config)
    stages.begin("preparation weights")
    preparation = Preparation(model.config)
    preparation.localiser = stages.network(
        "localiser",
        lambda: copy.deepcopy(sibling.preparation.localiser) if sibling and sibling.preparation else Localiser(),
        lambda net, progress: fit_localiser(net, footage, recipe, progress),
    )
    progress = stages.begin("preparing")
    preparation.starts = _starts(footage)
    work_area = footage.surface.work_area
    preparation.landmarks = work_area[torch.randint(len(work_area), (LANDMARK_COUNT,))]
    if preparation.table:
        preparation.table.fit(to_images(footage.frames[spread(len(footage.frames))]))
    eyes = Eyes(model)
    with torch.no_grad():
        if probed is None or model.config.observation.frame_stack > 1:
            features, states = _features_of(episodes, eyes, model.config)
        else:
            frames, states = (rows[:PROBE_FRAMES] for rows in probed)
            features = torch.cat([eyes(part[:, None]) for part in frames.split(64)])
        preparation.latent_variance = model.world.latent(features, states).var(0).mean()
    if preparation.probe:
        _fit_probe(preparation, preparation.probe, features, states, progress)
    with torch.no_grad():
        errors = standardised_errors(eyes, Batch.of(spans, "cpu"), model.world, preparation)
    preparation.usual_losses = torch.stack([errors.dynamics, errors.state])
    return replace(model, preparation=preparation)


def moving_spans(episodes: Sequence[Episode], config: ModelConfig) -> list[Span]:
    cutter = SpanCutter(SPAN_STEPS)
    steps = (step for episode in episodes for step in episode.transitions(config.observation.frame_stack))
    spans = itertools.islice(filter(None, map(cutter.add, steps)), None, None, SPAN_STEPS)
    moving = list(itertools.islice((span for span in spans if shows_motion(span, config.action)), MAX_SPANS))
    if len(moving) < MIN_SPANS:
        raise ConfigError(
            f"The robot moves in only {len(moving) * SPAN_STEPS} steps of these episodes. "
            f"Preparing for `live` needs at least {MIN_SPANS * SPAN_STEPS}: record more."
        )
    return moving


def _features_of(episodes: Sequence[Episode], eyes: Eyes, config: ModelConfig) -> tuple[Tensor, Tensor]:
    stride = sum(len(episode.actions) for episode in episodes) // PROBE_FRAMES + 1
    features = []
    states = []
    for episode in episodes:
        ends = [step.after for step in episode.transitions(config.observation.frame_stack)][::stride]
        features += [eyes(part) for part in torch.from_numpy(np.stack([end.stack for end in ends])).split(32)]
        states += [end.state for end in ends]
    return torch.cat(features), torch.from_numpy(np.stack(states))


def _fit_probe(
    preparation: Preparation, probe: nn.Module, features: Tensor, states: Tensor, progress: Progress
) -> None:
    """Channels that the picture does not show, such as most of a hand's joints, are then left out."""

    def fit(std: Tensor) -> Tensor:
        preparation.state_mean = states.mean(0)
        preparation.state_std = std
        standardised = (states - preparation.state_mean) / std

        def loss() -> Tensor:
            index = torch.randint(len(features), (256,))
            return torch.nn.functional.smooth_l1_loss(probe(features[index]), standardised[index], beta=0.05)

        minimise(loss, probe.parameters(), PROBE_UPDATES, 1e-2, progress)
        return torch.as_tensor((probe(features) - standardised).detach().abs().mean(0))

    spread = states.std(0).clamp(min=1e-6)
    errors = fit(spread)
    readable = errors <= max(min(READABLE_BELOW, 3 * errors.min().item()), 1.2 * errors.min().item())
    if not readable.all():
        # The root keeps the loss's mean over all channels equal to the mean over the readable ones.
        fit(torch.where(readable, spread * readable.float().mean().sqrt(), IGNORED_STD))


def _starts(footage: Footage) -> Tensor:
    angles_deg = [(azimuth, roll) for roll, azimuth in itertools.product(START_ROLLS_DEG, START_AZIMUTHS_DEG)]
    angles_deg += [(0, roll) for roll in FLIPPED_ROLLS_DEG]
    moves = torch.zeros(len(angles_deg), 7)
    moves[:, [AZIMUTH, ROLL]] = torch.tensor(angles_deg).float().deg2rad()
    return footage.surface.cameras(moves, torch.full((len(moves),), 0.75)).homography
