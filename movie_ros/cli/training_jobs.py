"""Hands each recipe its environment or episodes, then scores and saves what it makes."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np
import torch
from pydantic import JsonValue

from movie_ros.cli.console import Show
from movie_ros.core.environment import Environment, Frame
from movie_ros.core.errors import ConfigError
from movie_ros.core.settings import overridden
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model, load_model, save_model, save_view
from movie_ros.planning.backends import resolve_device
from movie_ros.recording.episodes import Episode, describe, read_episodes
from movie_ros.recording.results import RunResult
from movie_ros.training import fast, recorded
from movie_ros.training.acting import measure, random_policy
from movie_ros.training.online.recipe import OnlineRecipe, online_config, online_recipe
from movie_ros.training.online.trainer import Trainer, timed_update_and_step
from movie_ros.training.recipe import FastRecipe, RecordedRecipe, model_config
from movie_ros.training.stages import Stages
from sim_bridge.evaluation import evaluate
from sim_bridge.papers.figures import DRQ_V2_RETURNS
from sim_bridge.tasks import LEARNED, TASKS, make_env, teacher_of, teaching

ABLATIONS: dict[str, dict[str, object]] = {
    "policy_head": {"planner.iterations": 0},
    "scrambled_dynamics": {"eval.scrambled_dynamics": True},
    "frozen_image": {"eval.frozen_image": True},
}
Fields = dict[str, JsonValue]


class Job:
    def __init__(self, folder: Path, seed: int, device: str, settings: Mapping[str, str], show: Show) -> None:
        self._folder, self._seed, self._settings, self._show = folder, seed, settings, show
        self._device = resolve_device(device)
        self.summary = ""
        torch.set_num_threads(1)  # or the model would depend on the core count

    def fast(self, task: str, teacher_file: Path | None, start_from: Path | None) -> None:
        with closing(make_env(task)) as simulation:
            env = teaching(task, simulation)
            recipe = overridden(FastRecipe(), {**TASKS[task].recipe, **self._settings}, "training setting")
            config = model_config(
                task, env.observation_spec, env.action_spec, recipe.frame_stack, len(env.scene_state())
            )
            teacher, sibling = teacher_of(task, env, teacher_file), _sibling(start_from, config)
            source = {None: "DAPG", LEARNED: LEARNED}.get(TASKS[task].teacher, "written")
            how = {"recipe": "fast", "teacher": source, **_lineage(sibling)}
            stages = self._stages(task, how | recipe.model_dump())
            model = fast.train(env, teacher, config, recipe, stages, sibling)
        self._save(
            model, stages, self._scores(model, stages, recipe.test_episodes, ABLATIONS), training_view(model.config)
        )

    def recorded(self, data: Path, start_from: Path | None) -> None:
        recipe, description = overridden(RecordedRecipe(), self._settings, "training setting"), describe(data)
        config = model_config(description.task, description.observation, description.action)
        sibling = _sibling(start_from, config)
        episodes = read_episodes(data, config.observation, config.action, marked=True)
        how = {"recipe": "recorded", **fingerprint_of(episodes), **_lineage(sibling)}
        stages = self._stages(config.task, how | recipe.model_dump())
        model = recorded.train(episodes, config, recipe, stages, sibling)
        self._save(model, stages, {}, episodes[0].images[0])
        self.summary = "It has no score: recorded episodes cannot test a policy."

    def online(self, task: str, kind: str, size: str, data: Path | None) -> None:
        with closing(make_env(task)) as env:
            recipe, config = self._online_plan(task, kind, size, env)
            shown = read_episodes(data, config.observation, config.action, marked=True) if data else []
            if shown and shown[0].rewards is None:
                raise ConfigError(f"{data}: MoDem's demonstrations need rewards, on the same scale as the task's.")
            how = {"recipe": kind, "size": size, **(fingerprint_of(shown) if shown else {})}
            stages = self._stages(task, how | recipe.model_dump())
            model = Trainer(env, config, recipe, stages, shown).train()
            chance = measure(env, random_policy(config.action.size, np.random.default_rng(0)), recipe.test_episodes)
        score = self._scores(model, stages, recipe.test_episodes, {}) | {"random_return": round(chance["return"], 2)}
        self._save(model, stages, score, training_view(config))
        self.summary += f" Its mean return is {score['return']}, and a random policy's {score['random_return']}."

    def online_cost_s(self, task: str, kind: str, size: str) -> tuple[float, float]:
        """An estimate for the whole training, and for one step of the model that it makes."""
        with closing(make_env(task)) as env:
            recipe, config = self._online_plan(task, kind, size, env)
            update_s, step_s = timed_update_and_step(env, config, recipe, self._device)
        tests = recipe.steps // recipe.evaluate_every_steps * recipe.evaluation_episodes + recipe.test_episodes
        return recipe.steps * (update_s + step_s) + tests * env.episode_steps * step_s, step_s

    def _online_plan(self, task: str, kind: str, size: str, env: Environment) -> tuple[OnlineRecipe, ModelConfig]:
        recipe = online_recipe(kind, size, env.episode_steps, self._settings)
        least_frames = cast(int, TASKS[task].recipe.get("frame_stack", 1)) if task in TASKS else 1
        config = online_config(kind, size, task, env, least_frames)
        env.observation_spec = config.observation
        return recipe, config

    def _stages(self, task: str, how: Fields) -> Stages:
        self._how = {**how, "seed": self._seed}
        return Stages(self._folder, self._seed, {"task": task, **how}, self._show, self._device)

    def _scores(
        self, model: Model, stages: Stages, episodes: int, ablations: Mapping[str, dict[str, object]]
    ) -> Fields:
        save_model(model, stages.folder)
        score = scores(model.config.task, stages.folder, episodes, ablations, self._show)
        if reference := DRQ_V2_RETURNS.get(model.config.task):
            score["episodes_to_percent_of_drq_v2"] = {
                str(percent): stages.episodes_to_reach(reference * percent / 100) for percent in (25, 50, 75)
            }
        rates = ", ".join(f"{name.replace('_', ' ')} {score[name]:.3g}" for name in ("planner", *ablations))
        self.summary = f"Mean {score['metric']} on the training view: {rates}."
        return score

    def _save(self, model: Model, stages: Stages, score: Fields, view: Frame) -> None:
        how = self._how | {"cpu_minutes": round(stages.cpu_s / 60, 1)}
        config = model.config.model_copy(update={"training": how, "score": score})
        save_view(view, self._folder)
        save_model(replace(model, config=config), self._folder)
        stages.finish()


def training_view(config: ModelConfig) -> Frame:
    with closing(make_env(config.task)) as env:
        env.observation_spec = config.observation
        env.reset(0)
        return env.frame()


def scores(task: str, folder: Path, episodes: int, ablations: Mapping[str, dict[str, object]], show: Show) -> Fields:
    """Each success rate is given at the last step, and with `_any` by the papers' rule."""
    score: Fields = {"episodes": episodes, "seed": 0}
    for name, settings in {"planner": {}, **ablations}.items():

        def report(run: RunResult, name: str = name) -> None:
            show(f"testing {name}", len(run.episodes) / episodes, run.score_text())

        run = evaluate(task, method="none", episodes=episodes, model=folder, settings=settings, on_episode=report)
        score.setdefault("metric", run.metric)
        score.setdefault("return", round(fmean(episode.total_reward for episode in run.episodes), 2))
        score[name] = run.score
        if run.metric == "success":
            score[f"{name}_any"] = fmean(episode.success_any for episode in run.episodes)
    return score


def fingerprint_of(episodes: Sequence[Episode]) -> Fields:
    """So that a training never resumes on other data."""
    digest = hashlib.sha256()
    for episode in episodes:
        for column in vars(episode).values():
            digest.update(b"" if column is None else np.ascontiguousarray(column).data)
    return {"data_episodes": len(episodes), "data_sha256": digest.hexdigest()}


def _sibling(folder: Path | None, config: ModelConfig) -> Model | None:
    sibling = load_model(folder) if folder else None

    def design(one: ModelConfig) -> tuple[object, ...]:
        encoder = one.backbone.encoder
        return encoder.convolutions, encoder.pooling, 1 if encoder.frame_head else one.observation.frame_stack

    if sibling and design(sibling.config) != design(config):
        raise ConfigError(f"{folder} has another encoder. Start from a model of the fast or recorded recipe.")
    return sibling


def _lineage(sibling: Model | None) -> Fields:
    return {"started_from": f"{sibling.config.task} {sibling.base_hash()[:12]}"} if sibling else {}
