"""`live` behind a corrector."""

import itertools
from dataclasses import replace
from functools import cache

import pytest

from movie_ros.adaptation.handover import SETTLED_FRAMES, Handover
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.monitor import CorrectorReading
from movie_ros.adaptation.settings import LiveSettings
from support import teacher_transitions

HOME, UNDONE = CorrectorReading("home", 0.0, 0.0, 84), CorrectorReading("corrected", 20.0, 0.0, 84)


@cache
def stream(shift):
    return teacher_transitions("xarm-reach", shift, range(2))


def feed(learner, transitions, correction):
    """Returns how many packets were published."""
    learner.correction, packets = correction, 0
    for transition in transitions:
        learner.observe(transition)
        learner.update()
        packets += learner.take_packet() is not None
    return packets


def test_a_corrected_knock_is_recovered_and_a_camera_put_back_is_steady(reach_model):
    learner = Learner(reach_model, "live", LiveSettings())
    feed(learner, stream("none"), HOME)
    assert learner.report().state == "steady"
    assert feed(learner, stream("none"), UNDONE) > 0
    assert (learner.report().state, learner.report().view_shift_px) == ("recovered", 20)
    feed(learner, stream("none"), HOME)
    assert (learner.report().state, learner.report().view_shifted) == ("steady", False)


@pytest.mark.parametrize(("correction", "state"), [(HOME, "steady"), (None, "recovering")])
def test_a_scene_that_the_model_cannot_read_is_not_a_lost_view_if_the_picture_is_at_home(
    correction, state, reach_model
):
    learner = Learner(reach_model, "live", LiveSettings(search=False))
    feed(learner, stream("pose:roll_deg=150"), correction)
    assert (learner.report().state, learner.report().unfamiliar_scene) == (state, correction is not None)


def test_a_hand_that_passes_the_lens_is_no_new_picture():
    handover = Handover(same_view_px=2)
    assert sum(map(handover.changed, [10.0] * SETTLED_FRAMES)) == 1
    assert not any(map(handover.changed, [None, None, 10.5, 10, 9.5, 10, 10]))
    assert sum(map(handover.changed, [None] * SETTLED_FRAMES)) == 1
    assert not handover.corrected


@pytest.mark.parametrize(
    ("reading", "state", "words"),
    [
        (CorrectorReading("corrected", 20.0, 0.0, 84, True, "Aim it again."), "unrecoverable", "Aim it again."),
        (CorrectorReading("lost", None, None, 84, True), "recovering", "pose is not found"),
    ],
)
def test_a_corrector_in_3d_can_withhold_the_all_clear_whatever_the_loss(reading, state, words, reach_model):
    learner = Learner(reach_model, "live", LiveSettings())
    feed(learner, stream("none"), reading)
    assert learner.report().state == state
    assert words in learner.report().reason
    feed(learner, stream("none"), replace(HOME, in_3d=True))
    assert learner.report().state == "steady"


def test_a_camera_that_keeps_moving_behind_a_corrector_in_3d_is_one_picture(reach_model):
    learner = Learner(reach_model, "live", LiveSettings())
    readings = (replace(UNDONE, shift_px=5.0 + 3 * (step // 5), in_3d=True) for step in itertools.count())
    assert sum(feed(learner, [one], reading) for one, reading in zip(stream("none"), readings, strict=False)) == 2
    assert learner.report().state == "recovered"
