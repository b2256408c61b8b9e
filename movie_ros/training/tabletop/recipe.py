"""From episodes and the things in them to a model."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from movie_ros.model.config import ModelConfig, PlannerConfig
from movie_ros.model.folder import Model
from movie_ros.model.homography import project
from movie_ros.model.layers import to_frames, to_images
from movie_ros.model.tabletop import Tabletop
from movie_ros.recording.episodes import Episode
from movie_ros.training.optimise import Progress
from movie_ros.training.perception import StateReader
from movie_ros.training.preparing import PROBE_FRAMES, prepared
from movie_ros.training.recipe import EpisodesRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.stages import Stages
from movie_ros.training.tabletop import world as heads
from movie_ros.training.tabletop.keypoints import Marked, fit_keypoints
from movie_ros.training.tabletop.leaning import LeaningFootage, leaning
from movie_ros.training.tabletop.placing import table_homography
from movie_ros.training.tabletop.steps import Steps
from movie_ros.training.tabletop.things import Thing, have_colours
from movie_ros.training.views import Views

# Where this recipe differs from the other for episodes: keypoints that marks pin are soon learned.
DEFAULTS = {"encoder_updates": 5000, "encoder_rate": 6e-3, "bfloat16": True, "showings": 3, "localiser_updates": 3000}
# A model that already follows the same things needs only touching up.
GOING_ON = DEFAULTS | {"encoder_updates": 500, "encoder_rate": 1e-3, "localiser_updates": 500}
PLANNER = PlannerConfig(
    iterations=2,
    samples=48,
    policy_samples=8,
    elites=8,
    temperature=20.0,
    momentum=0.0,
    discount=1.0,
    start_std=0.5,
    min_std=0.1,
    policy_std=0.1,
    prior_weight=0.2,
    execute="elite_mean",
)


def defaults(things: Sequence[Thing], sibling: Model | None) -> Mapping[str, object]:
    followed = sibling.config.training.get("things") if sibling else None
    return GOING_ON if isinstance(followed, list) and have_colours(things, followed) else DEFAULTS


def tabletop_config(config: ModelConfig, things: int) -> ModelConfig:
    """With the same convolutions, whose keypoints go straight to the world model."""
    encoder = config.backbone.encoder.model_copy(update={"head": None, "pooling": "peaks"})
    backbone = {
        "kind": "tabletop",
        "encoder": encoder,
        "things": things,
        "latent_size": encoder.pooled_size(config.observation),
    }
    return config.model_copy(
        update={
            "backbone": config.backbone.model_copy(update=backbone),
            "observation": config.observation.model_copy(update={"state_is_input": True}),
            "planner": PLANNER,
        }
    )


def train(
    episodes: Sequence[Episode],
    good: Tensor,
    things: Sequence[Thing],
    config: ModelConfig,
    recipe: EpisodesRecipe,
    stages: Stages,
    sibling: Model | None,
) -> Model:
    """`good` says which episodes are worth copying. Training goes on from a `sibling` that has the same things."""
    marked = marked_footage(episodes, good, things, recipe)
    encoder = stages.network(
        "encoder",
        lambda: StateReader(config, marked.states.shape[1], sibling),
        lambda net, progress: fit_keypoints(net, marked, recipe, progress),
    ).encoder
    with torch.no_grad():
        parts = (part for episode in episodes for part in torch.from_numpy(episode.images).split(64))
        steps = Steps.of(episodes, torch.cat([encoder(to_images(part)[:, None]) for part in parts]), good)

    world = _world(steps, things, config, recipe.world_updates, stages, sibling)
    model = prepared_for_lean(Model(config, encoder, world), marked, episodes, recipe, stages, sibling)
    assert model.preparation
    sides = [thing.side * thing.moves for thing in things]
    model.preparation.get_buffer("table.thing_sides").copy_(torch.tensor(sides))
    return model


def prepared_for_lean(
    model: Model,
    marked: Marked,
    episodes: Sequence[Episode],
    recipe: EpisodesRecipe,
    stages: Stages,
    sibling: Model | None,
) -> Model:
    """`live` must judge a warp by where it puts the table, whichever way the arm then leans."""
    stages.begin("leaning")
    frames = marked.footage.frames
    index = torch.randint(len(frames), (PROBE_FRAMES,))
    parts = []
    for part in index.split(64):
        views = Views(part, to_images(frames[part, None]), torch.zeros(len(part), 0, 2), torch.zeros(0))
        parts.append(to_frames(leaning(views, marked.tool_rows).images[:, 0]))
    leaned = LeaningFootage(frames, recipe.camera_range, marked.tool_rows)
    return prepared(model, leaned, episodes, recipe, stages, sibling, (torch.cat(parts), marked.states[index]))


def marked_footage(
    episodes: Sequence[Episode], good: Tensor, things: Sequence[Thing], recipe: EpisodesRecipe
) -> Marked:
    """The frames of the episodes that show every thing."""
    tracks = [np.stack(found, 1) for found in zip(*(thing.tracks for thing in things), strict=True)]
    shown = [number for number, track in enumerate(tracks) if np.isfinite(track).all()]
    footage = Footage(torch.from_numpy(np.concatenate([episodes[n].images for n in shown])), None, recipe.camera_range)
    footage.marks = torch.from_numpy(np.concatenate([tracks[n] for n in shown]))
    states = torch.from_numpy(np.concatenate([episodes[n].robot_states for n in shown]))
    tool_rows = _rows_under(states[:, :2], [(episodes[n], tracks[n]) for n in shown if good[n]])
    return Marked(footage, torch.tensor([thing.rgb for thing in things]) / 255, states, tool_rows)


def _rows_under(places_m: Tensor, tracked: Sequence[tuple[Episode, NDArray[np.float32]]]) -> Tensor:
    """How far down the picture the table is, under each of the tool's places. Its edges are at -1 and 1."""
    starts = np.array([track[0, 0] for _, track in tracked])
    to_table = table_homography(starts, [episode.robot_states[:, :2] for episode, _ in tracked])
    to_picture = torch.from_numpy(np.linalg.pinv(to_table)).float()
    return project(to_picture[None], places_m)[0, :, 1].nan_to_num().clamp(-1, 1)


def _world(
    steps: Steps, things: Sequence[Thing], config: ModelConfig, updates: int, stages: Stages, sibling: Model | None
) -> Tabletop:
    """These networks are so small that they learn quickest on the CPU."""

    def fit_head(world: Tabletop, progress: Progress) -> None:
        if sibling and _design(sibling.config) == _design(config):
            for name in ("policy_head", "dynamics", "value_heads"):
                world.get_submodule(name).load_state_dict(sibling.world.get_submodule(name).state_dict())
        heads.lay_out(world.cpu(), steps, config, [thing.moves for thing in things])
        heads.fit_head(world, steps, config, updates, progress)

    world = stages.network("policy head", lambda: Tabletop(config), fit_head)

    def stage(name: str, fit: Callable[[Tabletop, Steps, ModelConfig, int, Progress], None], share: float) -> None:
        count = math.ceil(share * updates)
        stages.network(name, lambda: world, lambda net, progress: fit(net.cpu(), steps, config, count, progress))

    stage("dynamics", heads.fit_dynamics, 0.5)
    stage("value", heads.fit_value, 0.7)
    stage("policy head again", heads.favour_progress, 0.7)
    return world


def _design(config: ModelConfig) -> tuple[object, ...]:
    return config.backbone, config.observation.state, config.action.axes
