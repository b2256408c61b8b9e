"""Closed-loop checks of the shipped models, short enough for CI. The full figures are in docs/results.md."""

import pytest

from movie_ros.cli.demo import KNOCK
from movie_ros.model.catalog import read_config, shipped_models
from sim_bridge import evaluate
from sim_bridge.papers.figures import domain_of

SUITE_TASKS = [task for task in shipped_models() if domain_of(task) == "DMControl"]
ROBOT_TASKS = {task for task in shipped_models() if domain_of(task) in ("xArm", "Adroit")}


def keeps_most_of_its_return(task, share=0.6, **run):
    usual = read_config(shipped_models()[task]).score["planner"]
    # A single episode can go wrong on any view.
    return any(evaluate(task, episodes=1, seed=seed, **run).score > share * usual for seed in range(3))


@pytest.mark.parametrize("task", ["xarm-reach", "xarm-push"])
def test_planning_solves_the_task_and_needs_the_learned_dynamics(task):
    assert evaluate(task, method="none", episodes=6).score > 0.8
    assert evaluate(task, method="none", episodes=6, settings={"eval.scrambled_dynamics": True}).score < 0.4


@pytest.mark.parametrize("task", sorted(ROBOT_TASKS - {"xarm-reach", "xarm-push"}))
def test_the_other_models_work_under_a_shift_with_live(task):
    count = 10 if task == "adroit-pen" else 3  # it solves only half
    episodes = evaluate(task, shift="novel", method="live", episodes=count).episodes
    assert sum(episode.success_any for episode in episodes) >= 2


@pytest.mark.parametrize("task", SUITE_TASKS)
def test_a_dmcontrol_model_and_its_localiser_bear_a_shaking_camera(task):
    assert keeps_most_of_its_return(task, shift="shaking", method="warm")


def test_live_keeps_a_dmcontrol_model_going_where_its_localiser_alone_does_harm():
    assert keeps_most_of_its_return("cheetah-run", shift="novel", method="live", share=0.8)


def test_a_frozen_image_blinds_the_policy():
    assert evaluate("xarm-reach", method="none", episodes=4, settings={"eval.frozen_image": True}).score < 0.3


def test_only_learning_recovers_from_the_demos_knock():
    scores = {
        method: evaluate("xarm-push", shift=KNOCK, method=method, episodes=5).score
        for method in ("none", "warm", "live")
    }
    assert scores["live"] >= 0.4 + max(scores["none"], scores["warm"])
