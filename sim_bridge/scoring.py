"""Tests a newly trained model on its simulated task, and saves it with its score."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean

from movie_ros.core.environment import Frame
from movie_ros.core.progress import Show
from movie_ros.model.config import ModelConfig
from movie_ros.model.folder import Model, save_model
from movie_ros.recording.results import RunResult
from movie_ros.training.job import Fields, Job, deliver
from movie_ros.training.stages import Stages
from sim_bridge.evaluation import evaluate
from sim_bridge.references import best_sensor, record_reference
from sim_bridge.tasks import make_env
from sim_bridge.tasks.dmcontrol import DRQ_V2_RETURNS

Ablations = Mapping[str, dict[str, object]]  # by name, the settings of `evaluate`


def score_model(job: Job, model: Model, stages: Stages, episodes: int, ablations: Ablations) -> Fields:
    """For `score` in `model.json`."""
    save_model(model, stages.folder)
    score = scores(model.config.task, stages.folder, episodes, ablations, job.show)
    if drq_v2_return := DRQ_V2_RETURNS.get(model.config.task):
        score["episodes_to_percent_of_drq_v2"] = {
            str(percent): stages.episodes_to_reach(drq_v2_return * percent / 100) for percent in (25, 50, 75)
        }
    return score


def score_sentence(score: Fields, ablations: Ablations) -> str:
    figures = ", ".join(f"{name.replace('_', ' ')} {score[name]:.3g}" for name in ("planner", *ablations))
    return f"Mean {score['metric']} on the training view: {figures}."


def deliver_scored(job: Job, model: Model, stages: Stages, how: Fields, score: Fields) -> str:
    """Returns a sentence about the model's reference."""
    config = model.config
    film = partial(record_reference, config.task, job.seed, config.observation, best_sensor(config.task))
    fields: Fields = {"training": job.provenance(how, stages), "score": score}
    return deliver(model, stages, fields, training_view(config), film)


def training_view(config: ModelConfig) -> Frame:
    with closing(make_env(config.task)) as env:
        env.observation_spec = config.observation
        env.reset(0)
        return env.frame()


def scores(task: str, folder: Path, episodes: int, ablations: Ablations, show: Show) -> Fields:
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
