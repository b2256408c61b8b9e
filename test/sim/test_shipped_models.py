"""Closed-loop checks of the shipped models, short enough for CI. The full figures are in docs/results.md."""

import pytest

from movie_ros.cli.demo import KNOCK
from sim_bridge import evaluate
from sim_bridge.tasks import TASKS


@pytest.mark.parametrize("task", TASKS)
def test_planning_solves_the_task_and_needs_the_learned_dynamics(task):
    assert evaluate(task, method="none", episodes=6).score > 0.8
    assert evaluate(task, method="none", episodes=6, settings={"eval.scrambled_dynamics": True}).score < 0.4


def test_only_learning_recovers_from_the_demos_knock():
    scores = {
        method: evaluate("xarm-push", shift=KNOCK, method=method, episodes=5).score
        for method in ("none", "warm", "live")
    }
    assert scores["live"] >= 0.4 + max(scores["none"], scores["warm"])
