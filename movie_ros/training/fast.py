"""The fast recipe: learn the world on simulator state, and learn to see that state from pixels."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import torch
from torch import Tensor

from movie_ros.core.environment import Teacher, TeachingEnvironment, Vector, episode_seed
from movie_ros.core.rollout import Actor
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model
from movie_ros.planning.planner import Planner
from movie_ros.recording.episodes import record
from movie_ros.training.acting import measure, planning_policy
from movie_ros.training.experience import Experience, collect, joined, step_weights
from movie_ros.training.optimise import Progress
from movie_ros.training.preparing import prepared
from movie_ros.training.recipe import FastRecipe, with_scaled_prior
from movie_ros.training.sight import Sight
from movie_ros.training.stages import Stages
from movie_ros.training.world import StateModel, WorldData, fit_policy, fit_world, misread

TEACHER_NOISE_STDS = (0.1, 0.3, 0.6, 1.2)
PLANNER_NOISE_STDS = (0.0, 0.0, 0.3)
SAMPLED_EPISODES = 20
SAMPLED_STEPS = 4000


def train(
    env: TeachingEnvironment,
    teacher: Teacher,
    config: ModelConfig,
    recipe: FastRecipe,
    stages: Stages,
    sibling: Model | None = None,
) -> Model:
    """A `sibling` lends its convolutions and localiser as a start."""
    count = recipe.teacher_episodes + recipe.planner_rounds * recipe.planner_episodes
    seeds = [episode_seed(stages.seed, episode, training=True) for episode in range(count)]
    teacher_seeds = seeds[: recipe.teacher_episodes]
    noise_stds = _scaled(TEACHER_NOISE_STDS, recipe)
    teach = partial(collect, env, teacher, None, teacher_seeds, noise_stds, most_steps=recipe.episode_steps)
    taught = stages.tensors("teacher episodes", teach)
    sight = Sight(env, config, recipe, stages, taught, sibling)
    planner_seeds = seeds[recipe.teacher_episodes :]
    worlds = _learned_worlds(env, teacher, taught, sight, config, recipe, planner_seeds, stages)
    for rounds, world in enumerate(worlds):
        model = _joined_model(config, sight, world)
        episodes = recipe.teacher_episodes + rounds * recipe.planner_episodes
        stages.evaluated(episodes, measure(env, planning_policy(model), recipe.evaluation_episodes))
    if not recipe.prepare:
        return model
    sampled = teacher_seeds[: min(SAMPLED_EPISODES, SAMPLED_STEPS // env.episode_steps)]
    shown = [record(env, lambda *_: teacher(env.teacher_state()), seed) for seed in sampled]
    footage = sight.footage()
    return prepared(model, footage, shown, recipe, stages, sibling, (footage.frames, sight.robot_states))


def _joined_model(config: ModelConfig, sight: Sight, world: StateModel) -> Model:
    return Model(config, copy.deepcopy(sight.reader).chained(world.deployed_encoder()), world.deployed())


def _scaled(noise_stds: Iterable[float], recipe: FastRecipe) -> list[float]:
    return [recipe.action_noise * std for std in noise_stds]


def _learned_worlds(
    env: TeachingEnvironment,
    teacher: Teacher,
    data: Experience,
    sight: Sight,
    config: ModelConfig,
    recipe: FastRecipe,
    planner_seeds: list[int],
    stages: Stages,
) -> Iterator[StateModel]:
    """A planner exploits a model that has seen only the teacher, so the model learns from the planner too."""

    def misread_by(std: Tensor) -> WorldData:
        scaled = data | {"rewards": recipe.reward_scale * data["rewards"]}
        return WorldData(scaled, step_weights(data["successes"]), torch.ones(len(data["states"])), std)

    def fit(updates: int, net: StateModel, progress: Progress) -> None:
        fit_world(net, misread_by(sight.misreading_std), config, updates, progress)

    def clone(net: StateModel, progress: Progress) -> None:
        relabels = recipe.relabelling_std > 0
        std = torch.full_like(sight.misreading_std, recipe.relabelling_std) if relabels else sight.misreading_std
        fit_policy(net, misread_by(std), config, recipe.cloning_updates, progress, teacher if relabels else None)

    def practise(seeds: list[int], progress: Progress) -> Experience:
        # Without the pull to the policy head, the planner finds the false peaks that need correcting.
        free = with_scaled_prior(config, recipe.practice_prior)
        actors = _seeing_actors if recipe.encoder_refit_updates else _misreading_actors
        new_actor = actors(env, free, sight, model)
        return collect(
            env, teacher, new_actor, seeds, _scaled(PLANNER_NOISE_STDS, recipe), progress, recipe.episode_steps
        )

    def polished(name: str, net: StateModel) -> StateModel:
        if recipe.cloning_updates:
            stages.network(name, lambda: net, clone)
        return net

    model: StateModel = stages.network("world", lambda: StateModel(config, data), partial(fit, recipe.world_updates))
    yield polished("cloning", model)
    for index in range(recipe.planner_rounds):
        seeds = planner_seeds[index :: recipe.planner_rounds]
        data = joined(data, stages.tensors(f"planner episodes {index + 1}", partial(practise, seeds)))
        if recipe.encoder_refit_updates:
            sight.refit(data, index + 1)
        stages.network(f"world refit {index + 1}", lambda: model, partial(fit, recipe.world_refit_updates))
        yield polished(f"cloning {index + 2}", model)


def _misreading_actors(
    env: TeachingEnvironment, config: ModelConfig, sight: Sight, model: StateModel
) -> Callable[[int], Actor]:
    """They plan on scene state with errors as large as the encoder's, so nothing is rendered."""
    planner = Planner(model.world, config, backend="onnx")
    stack_size = config.observation.frame_stack

    def new_actor(seed: int) -> Actor:
        planner.reset(seed)
        lasting = torch.randn_like(sight.misreading_std)  # the encoder's errors last many steps
        recent: deque[Tensor] = deque(maxlen=stack_size)

        @torch.no_grad()
        def act(step: int) -> Vector | None:
            recent.extend([torch.from_numpy(env.scene_state())] * (1 if recent else stack_size))
            states = misread(torch.stack(list(recent)), sight.misreading_std, lasting)
            return planner.plan(model(states, torch.from_numpy(env.robot_state())).numpy())

        return act

    return new_actor


def _seeing_actors(
    env: TeachingEnvironment, config: ModelConfig, sight: Sight, model: StateModel
) -> Callable[[int], Actor]:
    """They plan on pixels, and so stray into the scenes that the encoder really misreads."""
    policy = planning_policy(_joined_model(config, sight, model))
    return lambda seed: lambda step: policy(step, env.frame(), env.robot_state())
