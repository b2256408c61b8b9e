"""Reset, rollback and snapshots, in the learner."""

import pytest
import torch

from movie_ros import Controller
from movie_ros.adaptation.freeze_note import FreezeNote
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory, save_snapshot
from movie_ros.adaptation.settings import MovieSettings
from movie_ros.adaptation.versions import KEPT_APART_TRANSITIONS
from movie_ros.core.errors import ControlError
from movie_ros.model.weights import Packet
from support import packet_of, teacher_transitions


def movie(model):
    return Learner(model, "movie", MovieSettings(batch=1, updates_per_step=1))


def same(first, second):
    first, second = (Packet.from_bytes(content).tensors for content in (first, second))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_rollback_and_reset_publish_higher_versions_even_while_frozen(reach_model, tmp_path):
    learner, packets = movie(reach_model), []
    controller = Controller(reach_model, device="cpu", backend="torch")
    for transition in teacher_transitions("xarm-reach", "novel", [0])[: KEPT_APART_TRANSITIONS + 5]:
        learner.observe(transition)
        learner.update()
        packets.append(learner.take_packet())
    controller.swap(packets[-1])
    learner.enabled = False

    learner.reset()
    controller.swap(as_trained := learner.take_packet())
    assert same(as_trained, packet_of(reach_model).to_bytes())
    for version in (len(packets), KEPT_APART_TRANSITIONS + 1, 1):
        assert learner.roll_back() == version
        controller.swap(packet := learner.take_packet())
        assert same(packet, packets[version - 1])
    with pytest.raises(ControlError, match="no earlier weights"):
        learner.roll_back()
    assert (learner.take_packet(), learner.report().rollbacks, learner.report().state) == (None, 3, "frozen")

    for undone in (packets[KEPT_APART_TRANSITIONS], packets[-1], as_trained, packets[-1]):
        learner.undo()
        controller.swap(packet := learner.take_packet())
        assert same(packet, undone)
    assert not learner.report().can_undo
    with pytest.raises(ControlError, match="no rollback or reset to undo"):
        learner.undo()

    # What a reset leaves in the memory file must not refuse the next start.
    (tmp_path / "memory").write_bytes(as_trained)
    Memory(tmp_path / "memory", restarted := movie(reach_model))
    assert same(restarted.take_packet(), as_trained)


def test_a_snapshot_needs_sound_weights_and_restores_into_a_frozen_learner(reach_model, tmp_path):
    for content, words in [(None, "nothing to save"), (packet_of(reach_model, nudge=torch.nan).to_bytes(), "diverged")]:
        with pytest.raises(ControlError, match=words):
            save_snapshot(content, tmp_path)
    packet = packet_of(reach_model, layout="affine2", nudge=0.01).to_bytes()
    message = save_snapshot(packet, tmp_path)
    (file,) = tmp_path.iterdir()
    assert (str(file) in message, "memory:=" in message) == (True, True)
    learner = movie(reach_model)
    learner.enabled = False
    Memory(file, learner)
    assert same(learner.take_packet(), packet)


def test_launches_that_share_a_folder_each_remember_their_own_freeze(tmp_path):
    switched = {"first": False, "second": False, "../third": True}
    for launch, enabled in switched.items():
        FreezeNote(tmp_path, launch).write(enabled=enabled)
    found = {launch: FreezeNote(tmp_path, launch).read() for launch in (*switched, "new")}
    assert found == switched | {"new": None}
