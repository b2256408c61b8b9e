import numpy as np
import pytest
import torch

from movie_lab.benchmark.eager import EagerLearner
from movie_lab.benchmark.paper_size import random_transitions
from movie_ros import load_model
from movie_ros.adaptation.buffer import Batch
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.movie import Movie
from movie_ros.adaptation.settings import MovieSettings, resolve_settings
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.catalog import shipped_models
from movie_ros.model.eyes import Eyes
from movie_ros.model.layers import to_images
from movie_ros.model.published import PUBLISHED
from movie_ros.model.tensors import tensors_of
from movie_ros.model.weights import Packet
from movie_ros.runtimes.recorded_graph import RecordedGraph
from support import random_frame, random_model, teacher_transitions


@pytest.fixture(scope="module")
def transitions():
    return teacher_transitions("xarm-reach", "fov", range(2))


def movie(model, **settings):
    return Movie(model, MovieSettings(**settings), np.random.default_rng(0), "cpu")


def test_the_ramp_reaches_8_in_a_first_episode_of_50_steps_and_then_jumps(reach_model, transitions):
    method = movie(reach_model)
    due = [method.observe(transition) for transition in transitions]
    assert due[:50] == [int(1 + 31 * step / 200) for step in range(50)]
    assert (due[49], set(due[50:])) == (8, {32})


def test_the_first_update_is_the_published_one(reach_model, transitions):
    method, step = movie(reach_model, batch=2), transitions[10]
    method.observe(step)
    method.update()

    before, after = (reach_model.encoder(to_images(torch.from_numpy(o.stack))[None]) for o in (step.before, step.after))
    predicted = reach_model.world.dynamics(torch.cat([before[0], torch.from_numpy(step.action)]))
    assert method.loss == pytest.approx(((predicted - after[0]) ** 2).sum().item() / 50, rel=1e-2)

    # Adam's first step moves each weight by the learning rate.
    eyes = method.take_proposal()
    for stn in (eyes.image_stn, *eyes.feature_stns):
        assert stn.affine.weight.abs().max().item() == pytest.approx(1.1e-5, rel=0.02)
    moved = eyes.encoder.convolutions[0].weight - reach_model.encoder.convolutions[0].weight
    assert moved.abs().max().item() == pytest.approx(1e-6, rel=0.1)


@pytest.mark.parametrize("kind", ["shipped", *PUBLISHED])
def test_gradients_are_those_of_the_eager_baseline(kind, reach_model):
    model = reach_model if kind == "shipped" else random_model(kind)
    eyes = Eyes(model, "affine2").requires_grad_(False)
    for stn in (eyes.image_stn, *eyes.feature_stns):  # or the localisers would get no gradient
        stn.affine.weight.normal_(0, 0.1)
    method, eager, steps = movie(model, batch=6), EagerLearner(model, eyes, "cpu"), random_transitions(model.config, 5)
    method.resume_from(eyes)
    for step in steps:
        method.observe(step)
    method.update()
    spans = [[steps[index]] for index in np.random.default_rng(0).integers(5, size=6)]
    assert method.loss == pytest.approx(eager.update(**vars(Batch.of(spans, "cpu"))), rel=1e-4)
    for ours, theirs in zip(method.take_proposal().parameters(), eager.eyes.parameters(), strict=True):
        assert (ours.grad - theirs.grad).norm() <= 0.01 * theirs.grad.norm() + 1e-7
    assert eager.eyes.image_stn.localiser[0].weight.grad.any()


def test_a_recorded_update_that_is_wrong_is_reported_and_not_used(reach_model, transitions, monkeypatch):
    expected = movie(reach_model, batch=2)
    monkeypatch.setattr(Movie, "recorded_on", ("cpu",))
    monkeypatch.setattr(RecordedGraph, "__call__", lambda replay, *_: replay._outputs)
    found = movie(reach_model, batch=2)
    for method in (expected, found):
        method.observe(transitions[10])
        method.update()
    assert "runs eagerly" in found.warning
    assert found.loss == pytest.approx(expected.loss, rel=1e-3)


def test_learning_lowers_the_loss_and_leaves_the_model_alone(reach_model, transitions):
    untouched = tensors_of(reach_model.world), tensors_of(reach_model.encoder)
    method, losses = movie(reach_model, batch=2, encoder_rate=1e-5), []
    method.observe(transitions[10])
    for _ in range(30):
        method.update()
        losses.append(method.loss)
    assert losses[-1] < 0.7 * losses[0]
    torch.testing.assert_close(
        (tensors_of(reach_model.world), tensors_of(reach_model.encoder)), untouched, atol=0, rtol=0
    )


@pytest.mark.parametrize("kind", PUBLISHED)
def test_every_backbone_adapts(kind):
    model = random_model(kind)
    spec, learner = model.config.observation, Learner(model, "movie", MovieSettings(batch=2))
    before, after = (
        Observation(np.stack([random_frame(model, seed)] * spec.frame_stack), np.ones(len(spec.state), np.float32))
        for seed in range(2)
    )
    learner.observe(Transition(before, np.zeros(model.config.action.size, np.float32), after))
    assert learner.update()
    assert not learner.update()
    assert Packet.from_bytes(learner.take_packet()).tensors["image_stn.affine.weight"].abs().max() > 0


@pytest.mark.parametrize(
    ("method", "settings", "layout", "dynamics_change"),
    [
        ("dm", {}, "none", False),
        ("idm", {}, "affine2", False),
        ("idm", {"stn_count": 0}, "none", False),
        ("movie", {"stn_count": 4}, "affine4", False),
        ("movie", {"dynamics_rate": 1e-5}, "affine2", True),
    ],
)
def test_the_papers_comparisons_train_what_they_should(method, settings, layout, dynamics_change, transitions):
    model = load_model(shipped_models()["xarm-reach"])
    dynamics, encoder = model.world.dynamics[0].weight.clone(), model.encoder.convolutions[0].weight.clone()
    learner = Learner(model, method, resolve_settings(method, model.config.planner, {"batch": 2, **settings}).method)
    learner.observe(transitions[10])
    learner.update()
    packet = Packet.from_bytes(learner.take_packet())
    assert packet.header.stn_layout == layout
    assert not torch.equal(packet.tensors["encoder.convolutions.0.weight"], encoder)
    assert torch.equal(model.world.dynamics[0].weight, dynamics) != dynamics_change
