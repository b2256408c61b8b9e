"""`live`'s state machine and the delivery of its weights, with no pictures and no clock."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros import Learner
from movie_ros.adaptation.delivery import CONFIRM_S, LISTEN_S, Delivery, may_start_afresh
from movie_ros.adaptation.live_states import NOT_THE_CAMERA, Signs, next_status
from movie_ros.core.reports import PolicyReport

ADVICE = st.none() | st.just("advice")
FLAGS = dict.fromkeys(["corrected", "shifted", "view_untried", "high_loss", "idle"], st.booleans())


@pytest.mark.parametrize(
    ("signs", "state"),
    [
        (Signs(), "waiting"),
        (Signs(trials=1), "steady"),
        (Signs(trials=9, high_loss=True), "recovering"),
        (Signs(trials=2, shifted=True), "recovering"),
        (Signs(trials=3, shifted=True), "recovered"),
        (Signs(trials=3, shifted=True, view_untried=True), "recovering"),
        (Signs(trials=3, shifted=True, high_loss=True, corrected=True), "recovered"),
        (Signs(trials=3, remount_advice="Turn it."), "unrecoverable"),
        (Signs(trials=3, remount_advice="Turn it.", corrected=True), "steady"),
        (Signs(trials=3, mirror_advice="Flip it.", corrected=True), "unrecoverable"),
        (Signs(trials=3, pause_reason="Dark."), "paused"),
    ],
)
def test_the_signs_give_the_state(signs, state):
    assert next_status(signs).state == state


def test_a_camera_at_home_is_not_to_be_remounted_but_its_mirror_is_named():
    assert next_status(Signs(at_home=True, remount_advice="Turn it.")).reason == NOT_THE_CAMERA
    assert next_status(Signs(at_home=True, mirror_advice="Flip it.")).reason == "Flip it."


@given(st.builds(Signs, pause_reason=ADVICE, mirror_advice=ADVICE, trials=st.integers(0, 4), **FLAGS))
def test_an_all_clear_needs_a_trial_and_a_low_loss_or_a_confirmed_picture(signs):
    if next_status(signs).state in ("steady", "recovered"):
        assert signs.trials > 0
        assert signs.corrected or not signs.high_loss
        assert (signs.pause_reason, signs.mirror_advice) == (None, None)


def policy_at(version):
    return PolicyReport.model_construct(applied_version=version)


def test_weights_are_sent_again_only_to_a_policy_that_has_had_time_and_still_lacks_them(reach_model):
    delivery = Delivery(Learner(reach_model))
    packet = delivery.packet_to_send(None, 100.0)
    late_s = 100.1 + CONFIRM_S
    assert delivery.packet_to_send(policy_at(0), 100.1) is None
    assert delivery.packet_to_send(policy_at(1), late_s) is None
    assert delivery.packet_to_send(None, late_s) is None
    assert delivery.packet_to_send(policy_at(0), late_s) == packet is not None


def test_a_new_learner_waits_for_the_weights_that_a_policy_may_have():
    assert may_start_afresh(policy_at(0), None, 0.0)
    assert not may_start_afresh(policy_at(3), 10.0, 11.0)
    assert not may_start_afresh(None, None, 1000.0)
    assert may_start_afresh(None, 10.0, 10.1 + LISTEN_S)
