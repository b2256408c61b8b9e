"""The fast recipe: learn the world on simulator state, and learn to see that state from pixels."""

from functools import cache, partial

import torch

from movie_ros.core.environment import Teacher, TeachingEnvironment, episode_seed
from movie_ros.model.config import ModelConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.folder import Model
from movie_ros.model.localiser import Localiser
from movie_ros.planning.planner import Planner
from movie_ros.training.experience import Actor, Experience, collect, joined
from movie_ros.training.optimise import Progress
from movie_ros.training.perception import StateReader, film, fit_localiser, fit_reader, jittered_batch, rectified_batch
from movie_ros.training.preparing import prepare, sample_spans
from movie_ros.training.recipe import READER_WIDTH, Recipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.stages import Stages
from movie_ros.training.world import STATE_NOISE_STD, StateModel, fit_world

TEACHER_NOISE_STDS = (0.1, 0.3, 0.6, 1.2)
PLANNER_NOISE_STDS = (0.0, 0.0, 0.3)
SAMPLED_EPISODES = 20


def train(
    env: TeachingEnvironment, teacher: Teacher, config: ModelConfig, recipe: Recipe, seed: int, stages: Stages
) -> Model:
    count = recipe.teacher_episodes + recipe.planner_rounds * recipe.planner_episodes
    seeds = [episode_seed(seed, episode, training=True) for episode in range(count)]
    teacher_seeds = seeds[: recipe.teacher_episodes]
    taught = stages.tensors(
        "teacher episodes",
        lambda progress: collect(env, teacher, lambda _: teacher, teacher_seeds, TEACHER_NOISE_STDS, progress),
    )
    state_size = taught["states"].shape[-1]

    stages.begin("choosing frames")
    # Early steps more often: late ones mostly show a finished task.
    step = (torch.rand(recipe.frames) ** 1.3 * (env.episode_steps + 1)).long()
    filmed = torch.randint(recipe.teacher_episodes, (recipe.frames,)), step

    @cache
    def footage() -> Footage:
        with torch.random.fork_rng(devices=[]):
            env.reset(seeds[0])
            return film(env, taught["snapshots"][filmed], stages.begin("filming"))

    def new_reader() -> StateReader:
        pooled_size = config.backbone.encoder.pooled_size(config.observation)
        return StateReader(ImageEncoder(config.backbone, config.observation), pooled_size, READER_WIDTH, state_size)

    def teach_reader(net: StateReader, progress: Progress) -> None:
        batch_of = partial(rectified_batch if recipe.prepare else jittered_batch, footage())
        fit_reader(net, batch_of, taught["states"][filmed], recipe.encoder_updates, progress)

    reader = stages.network("encoder", new_reader, teach_reader)
    world = _learned_world(env, teacher, taught, config, recipe, seeds[recipe.teacher_episodes :], stages)
    model = Model(config, reader.chained(world.encoder), world.world)
    if not recipe.prepare:
        return model
    localiser = stages.network(
        "localiser", Localiser, lambda net, progress: fit_localiser(net, footage(), recipe.localiser_updates, progress)
    )
    spans = sample_spans(env, lambda: teacher(env.scene_state()), teacher_seeds[:SAMPLED_EPISODES])
    robot_states = taught["robot_states"][filmed]
    preparation = prepare(model, localiser, footage(), robot_states, spans, stages.begin("preparing"))
    return Model(config, model.encoder, model.world, preparation)


def _learned_world(
    env: TeachingEnvironment,
    teacher: Teacher,
    data: Experience,
    config: ModelConfig,
    recipe: Recipe,
    planner_seeds: list[int],
    stages: Stages,
) -> StateModel:
    """A planner exploits a model that has seen only the teacher, so the model learns from the planner too."""

    def fit(updates: int, net: StateModel, progress: Progress) -> None:
        fit_world(net, data, config, updates, progress)

    def practise(seeds: list[int], progress: Progress) -> Experience:
        # Without the pull to the policy head, the planner finds the false peaks that need correcting.
        free = config.planner.model_copy(update={"prior_weight": 0.0})
        planner = Planner(model.world, config.model_copy(update={"planner": free}), backend="onnx")

        def new_actor(seed: int) -> Actor:
            planner.reset(seed)
            # The pixel encoder's errors last for many steps.
            misreading = STATE_NOISE_STD * torch.randn(state_size)
            return lambda state: planner.plan(model.encoder(torch.from_numpy(state) + misreading).detach().numpy())

        return collect(env, teacher, new_actor, seeds, PLANNER_NOISE_STDS, progress)

    state_size = data["states"].shape[-1]
    model: StateModel = stages.network(
        "world", lambda: StateModel(config, state_size), partial(fit, recipe.world_updates)
    )
    for index in range(recipe.planner_rounds):
        seeds = planner_seeds[index :: recipe.planner_rounds]
        data = joined(data, stages.tensors(f"planner episodes {index + 1}", partial(practise, seeds)))
        stages.network(f"world refit {index + 1}", lambda: model, partial(fit, recipe.world_refit_updates))
    return model
