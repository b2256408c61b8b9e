"""Closed-loop checks of the shipped models, short enough for CI. The full figures are in results/."""

from contextlib import closing

import numpy as np
import pytest
import torch

from movie_lab.papers.figures import SUITE_TASKS, domain_of
from movie_ros import Eyes, load_model
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.model.catalog import read_config, shipped_models
from sim_bridge import evaluate
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.tasks import make_env

pytestmark = pytest.mark.slow

ROBOT_TASKS = {task for task in shipped_models() if domain_of(task) in ("xArm", "Adroit")}


def keeps_most_of_its_return(task, share=0.6, **run):
    usual = read_config(shipped_models()[task]).score["planner"]
    # A single episode can go wrong on any view.
    return any(evaluate(task, episodes=1, seed=seed, **run).score > share * usual for seed in range(3))


@pytest.mark.parametrize("task", ["xarm-reach", "xarm-push"])
def test_planning_solves_the_task_and_needs_the_learned_dynamics(task):
    assert evaluate(task, method="none", episodes=6).score > 0.8
    assert evaluate(task, method="none", episodes=6, settings={"eval.scrambled_dynamics": True}).score < 0.4


def test_the_cube_is_lifted_into_the_bowl():
    assert evaluate("xarm-pick-place", method="none", episodes=6).score > 0.8
    assert evaluate("xarm-pick-place", shift="novel", episodes=2).score >= 0.5


@pytest.mark.parametrize(("task", "shift"), [("xarm-peg-in-box", "moving"), ("xarm-hammer", "fov")])
def test_live_solves_at_the_last_step_what_no_adaptation_does_not(task, shift):
    unadapted, adapted = (
        evaluate(task, shift=shift, method=method, episodes=4, reference="none").score for method in ("none", "live")
    )
    assert adapted >= unadapted + 0.5


@pytest.mark.parametrize(
    ("task", "episodes", "least"), [("adroit-door", 3, 1), ("adroit-hammer", 3, 1), ("adroit-pen", 10, 0.3)]
)
def test_a_hand_solves_its_task_at_the_last_step(task, episodes, least):
    assert evaluate(task, method="none", episodes=episodes).score >= least


@pytest.mark.parametrize("task", SUITE_TASKS)
def test_a_dmcontrol_model_does_its_task(task):
    assert keeps_most_of_its_return(task, method="none")


@pytest.mark.parametrize("task", sorted({*SUITE_TASKS, *ROBOT_TASKS}))
def test_a_models_localiser_puts_a_moved_view_back(task):
    """Measured on the picture, since most of these policies bear a small shift with no localiser at all."""
    model = load_model(shipped_models()[task])
    home, moved = (first_frames(task, shift) for shift in ("none", "pose:pan_deg=3,roll_deg=10"))
    unwarped, warped = (
        (eyes.corrected(moved) - Eyes(model).corrected(home))[..., 21:63, 21:63].square().mean()
        for eyes in (Eyes(model), warm_eyes(model))
    )
    # With no localiser the two are equal. Nothing in the cup's plane stands still, so its localiser is rough.
    assert warped < (0.9 if task == "cup-catch" else 0.6) * unwarped


def first_frames(task, shift):
    frames = []
    with closing(make_env(task, shift)) as env:
        for seed in range(6):
            env.reset(seed)
            frames.append(env.frame())
    return torch.from_numpy(np.stack(frames))[:, None]


def test_live_keeps_a_dmcontrol_model_going_on_a_novel_view():
    assert keeps_most_of_its_return("cheetah-run", shift="novel", method="live", share=0.8)


def test_a_frozen_image_blinds_the_policy():
    assert evaluate("xarm-reach", method="none", episodes=4, settings={"eval.frozen_image": True}).score < 0.3


def test_it_is_the_search_that_recovers_from_the_demos_knock():
    def score(method, **settings):
        return evaluate(
            "xarm-reach", shift=DEMO_KNOCK, method=method, episodes=5, settings=settings, reference="none"
        ).score

    recovered = score("live"), score("live", warp_rate=0, encoder_rate=0)
    lost = score("none"), score("warm"), score("live", search=False)
    assert min(recovered) >= 0.4 + max(lost)


def test_live_pushes_the_cube_again_after_the_demos_knock():
    assert evaluate("xarm-push", shift=DEMO_KNOCK, method="live", episodes=5, reference="none").score >= 0.6
