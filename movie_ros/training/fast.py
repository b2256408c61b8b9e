"""The fast recipe: learn the world on simulator state, and learn to see that state from pixels."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial

import torch
from torch import Tensor

from movie_ros.core.environment import Teacher, TeachingEnvironment, Vector, episode_seed
from movie_ros.core.rollout import Actor
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model
from movie_ros.planning.planner import Planner
from movie_ros.recording.episodes import record
from movie_ros.training.acting import measure, planning_policy
from movie_ros.training.experience import Experience, StepSampler, collect, joined, step_weights
from movie_ros.training.optimise import Progress
from movie_ros.training.perception import StateReader, fit_reader, reading_errors
from movie_ros.training.preparing import prepared
from movie_ros.training.recipe import FastRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.stages import Stages
from movie_ros.training.views import Views, augmented, film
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
    stages.begin("choosing frames")
    filmed = StepSampler(step_weights(taught["successes"]))(recipe.frames)
    states = taught["states"][filmed]

    @cache
    def footage() -> Footage:
        with torch.random.fork_rng(devices=[]):
            env.reset(seeds[0])
            return film(env, taught["snapshots"][filmed], stages.begin("filming"), recipe)

    def batch_of(index: Tensor) -> Views:
        return augmented(footage(), recipe, index)

    reader = stages.network(
        "encoder",
        lambda: StateReader(config, states.shape[-1], sibling),
        lambda net, progress: fit_reader(net, batch_of, states, recipe, progress),
    )
    errors = stages.tensors("encoder errors", lambda _: {"std": reading_errors(reader, batch_of, states)})
    misreading_std = recipe.misreading_scale * errors["std"].clamp(min=recipe.min_misreading_std)
    planner_seeds = seeds[recipe.teacher_episodes :]
    worlds = _learned_worlds(env, teacher, taught, misreading_std, config, recipe, planner_seeds, stages)
    for rounds, world in enumerate(worlds):
        model = Model(config, reader.chained(world.deployed_encoder()), world.deployed())
        episodes = recipe.teacher_episodes + rounds * recipe.planner_episodes
        stages.evaluated(episodes, measure(env, planning_policy(model), recipe.evaluation_episodes))
    if not recipe.prepare:
        return model
    sampled = teacher_seeds[: min(SAMPLED_EPISODES, SAMPLED_STEPS // env.episode_steps)]
    shown = [record(env, lambda *_: teacher(env.teacher_state()), seed) for seed in sampled]
    return prepared(
        model, footage(), shown, recipe, stages, sibling, (footage().frames, taught["robot_states"][filmed])
    )


def _scaled(noise_stds: Iterable[float], recipe: FastRecipe) -> list[float]:
    return [recipe.action_noise * std for std in noise_stds]


def _learned_worlds(
    env: TeachingEnvironment,
    teacher: Teacher,
    data: Experience,
    misreading_std: Tensor,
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
        fit_world(net, misread_by(misreading_std), config, updates, progress)

    def clone(net: StateModel, progress: Progress) -> None:
        relabels = recipe.relabelling_std > 0
        std = torch.full_like(misreading_std, recipe.relabelling_std) if relabels else misreading_std
        fit_policy(net, misread_by(std), config, recipe.cloning_updates, progress, teacher if relabels else None)

    def practise(seeds: list[int], progress: Progress) -> Experience:
        # Without the pull to the policy head, the planner finds the false peaks that need correcting.
        free = config.planner.model_copy(update={"prior_weight": recipe.practice_prior * config.planner.prior_weight})
        planner = Planner(model.world, config.model_copy(update={"planner": free}), backend="onnx")
        stack_size = config.observation.frame_stack

        def new_actor(seed: int) -> Actor:
            planner.reset(seed)
            lasting = torch.randn_like(misreading_std)  # the encoder's errors last many steps
            recent: deque[Tensor] = deque(maxlen=stack_size)

            @torch.no_grad()
            def act(step: int) -> Vector | None:
                recent.extend([torch.from_numpy(env.scene_state())] * (1 if recent else stack_size))
                states = misread(torch.stack(list(recent)), misreading_std, lasting)
                return planner.plan(model(states, torch.from_numpy(env.robot_state())).numpy())

            return act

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
        stages.network(f"world refit {index + 1}", lambda: model, partial(fit, recipe.world_refit_updates))
        yield polished(f"cloning {index + 2}", model)
