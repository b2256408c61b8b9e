"""The fast recipe's encoder, with the frames that it last learned from."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from movie_ros.core.environment import TeachingEnvironment, episode_seed
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model
from movie_ros.training.experience import Experience, StepSampler, step_weights
from movie_ros.training.perception import StateReader, fit_reader, reading_errors
from movie_ros.training.recipe import FastRecipe
from movie_ros.training.reprojection import Footage
from movie_ros.training.stages import Stages
from movie_ros.training.views import Views, augmented, film


class Sight:
    reader: StateReader
    footage: Callable[[], Footage]  # filmed only if an unfinished stage needs it
    robot_states: Tensor  # of its frames
    misreading_std: Tensor  # the reader's error in each state, which the world model must bear

    def __init__(
        self,
        env: TeachingEnvironment,
        config: ModelConfig,
        recipe: FastRecipe,
        stages: Stages,
        data: Experience,
        sibling: Model | None,
    ) -> None:
        self._env = env
        self._recipe = recipe
        self._stages = stages
        state_size = data["states"].shape[-1]
        self._learn(data, lambda: StateReader(config, state_size, sibling), recipe.encoder_updates, "")

    def refit(self, data: Experience, round_number: int) -> None:
        self._learn(data, lambda: self.reader, self._recipe.encoder_refit_updates, f" refit {round_number}")

    def _learn(self, data: Experience, build: Callable[[], StateReader], updates: int, suffix: str) -> None:
        stages = self._stages
        recipe = self._recipe.model_copy(update={"encoder_updates": updates})
        stages.begin(f"choosing frames{suffix}")
        filmed = StepSampler(step_weights(data["successes"]))(recipe.frames)
        states = data["states"][filmed]

        @cache
        def footage() -> Footage:
            with torch.random.fork_rng(devices=[]):
                self._env.reset(episode_seed(stages.seed, 0, training=True))
                return film(self._env, data["snapshots"][filmed], stages.begin(f"filming{suffix}"), recipe)

        def batch_of(index: Tensor) -> Views:
            return augmented(footage(), recipe, index)

        self.footage = footage
        self.robot_states = data["robot_states"][filmed]
        self.reader = stages.network(
            f"encoder{suffix}", build, lambda net, progress: fit_reader(net, batch_of, states, recipe, progress)
        )
        errors = stages.tensors(
            f"encoder{suffix} errors", lambda _: {"std": reading_errors(self.reader, batch_of, states)}
        )
        self.misreading_std = recipe.misreading_scale * errors["std"].clamp(min=recipe.min_misreading_std)
