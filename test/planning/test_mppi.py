import itertools
import math

import numpy as np
import pytest
import torch

from movie_lab.benchmark.eager import eager_plan
from movie_ros import ConfigError
from movie_ros.model.config import PlannerConfig
from movie_ros.model.layers import to_images
from movie_ros.model.published import PUBLISHED
from movie_ros.planning.backends import AUTO_CHOICES, BACKEND_TYPES
from movie_ros.planning.mppi import Mppi, input_shapes
from movie_ros.planning.planner import Planner
from movie_ros.runtimes.recorded_graph import RecordedGraph
from support import random_model, teacher_transitions

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.fixture(scope="module")
def latents(push_model):
    stacks = np.stack([step.before.stack for step in teacher_transitions("xarm-push", "none", [3])[:60:6]])
    return push_model.encoder(to_images(torch.from_numpy(stacks))).numpy()


def drawn(latent, spec, config):
    inputs = {name: torch.randn(shape) for name, shape in input_shapes(len(latent), spec, config).items()}
    inputs |= {"latent": torch.from_numpy(latent), "pick": torch.rand(1)}
    inputs["std"].fill_(config.start_std)
    inputs["recent_actions"].tanh_().mul_(0.5)
    return inputs


def changed(model, **settings):
    return model.with_planner(model.config.planner.model_copy(update=settings)).config


def textbook_mppi(world, spec, config, latent, recent, mean, std, sample_noise, policy_noise, terminal_noise, pick):
    """One candidate at a time, in the order of the paper's description."""

    def feasible(wanted, previous):
        wanted = wanted.clamp(-1, 1)
        if spec.max_norm and wanted.norm() > spec.max_norm:
            wanted = wanted / wanted.norm() * spec.max_norm
        change = wanted - previous
        if spec.max_change_per_step and change.norm() > spec.max_change_per_step:
            return previous + change / change.norm() * spec.max_change_per_step
        return wanted

    for action in recent[: spec.delay_steps]:
        latent = world.next(latent, action)
    for iteration in range(config.iterations):
        scored = []
        for index in range(config.samples + config.policy_samples):
            z, actions, value = latent, [recent[-1]], 0.0
            for t in range(config.horizon):
                if index < config.samples:
                    wanted = mean[t] + std[t] * sample_noise[iteration, t, index]
                else:
                    wanted = world.policy(z, policy_noise[t, index - config.samples], config.policy_std)
                actions.append(feasible(wanted, actions[-1]))
                value += config.discount**t * world.reward(z, actions[-1]).item()
                z = world.next(z, actions[-1])
            last = world.policy(z, terminal_noise[iteration, index], config.policy_std)
            value += config.discount**config.horizon * min(world.values(z, last).tolist())
            scored.append((value, torch.stack(actions[1:])))
        prior = sum(actions for _, actions in scored[config.samples :]) / config.policy_samples
        scored = [(value - config.prior_weight * ((a - prior) ** 2).sum().item(), a) for value, a in scored]
        elites = sorted(scored, key=lambda entry: -entry[0])[: config.elites]
        weights = [math.exp(config.temperature * (value - elites[0][0])) for value, _ in elites]
        weighted = [(weight / sum(weights), actions) for weight, (_, actions) in zip(weights, elites, strict=True)]
        elite_mean = sum(weight * actions for weight, actions in weighted)
        variance = sum(weight * (actions - elite_mean) ** 2 for weight, actions in weighted)
        std = variance.sqrt().clamp(config.min_std, config.start_std)
        mean = config.momentum * mean + (1 - config.momentum) * elite_mean
    if config.execute == "elite_mean":
        return elite_mean[0], mean
    return weighted[np.searchsorted(np.cumsum([weight for weight, _ in weighted]), pick.item())][1][0], mean


@pytest.mark.parametrize("published", [False, True])
def test_the_batched_planner_matches_a_plain_loop(published, push_model, latents):
    spec, config = push_model.config.action, push_model.config.planner.model_copy(update={"samples": 30})
    if published:
        spec = spec.model_copy(update={"delay_steps": 0, "max_norm": None, "max_change_per_step": None})
        config = PlannerConfig(iterations=3, samples=30, policy_samples=4, elites=8)
    for latent in latents[:3]:
        inputs = drawn(latent, spec, config)
        ours = Mppi(push_model.world, spec, config)(*inputs.values())[:2]
        torch.testing.assert_close(
            ours, textbook_mppi(push_model.world, spec, config, *inputs.values()), atol=2e-3, rtol=0
        )


@pytest.mark.parametrize("backend", BACKEND_TYPES)
def test_each_back_end_matches_the_eager_baseline_at_the_papers_settings(backend, push_model, latents):
    spec = push_model.config.action.model_copy(update={"delay_steps": 0, "max_norm": None, "max_change_per_step": None})
    config = PlannerConfig(iterations=3)
    batches = [drawn(latent, spec, config) for latent in latents[:3]]
    arrays = [{name: tensor.numpy() for name, tensor in inputs.items()} for inputs in batches]
    run = BACKEND_TYPES[backend](Mppi(push_model.world, spec, config), arrays[0], "cpu")
    for inputs, as_arrays in zip(batches, arrays, strict=True):
        del inputs["recent_actions"], inputs["std"]
        for found, expected in zip(run(as_arrays), eager_plan(push_model.world, config, **inputs), strict=False):
            np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("shortcut", [{"precision": "int8"}, {"scored_share": 0.45}])
def test_a_shortcut_changes_the_decision_less_than_fresh_noise_does(shortcut, push_model, latents):
    paper = {"samples": 512, "elites": 64, "iterations": 2, "prior_weight": 0.0}
    exact, quick = (
        Planner(push_model.world, changed(push_model, **paper, **one), "cpu", "onnx") for one in ({}, shortcut)
    )

    def decisions(planner, seed):
        return np.array([planner.reset(seed + index) or planner.plan(one) for index, one in enumerate(latents)])

    expected = decisions(exact, 0)
    assert 0 < np.abs(decisions(quick, 0) - expected).mean() < np.abs(decisions(exact, 100) - expected).mean()


def test_pruning_keeps_most_of_the_elites(push_model, latents):
    config = changed(push_model, samples=512, scored_share=0.5, prior_weight=0.0)
    mppi, kept = Mppi(push_model.world, config.action, config.planner), []
    for latent in torch.from_numpy(latents)[:, None]:
        arguments = latent, (0.5 * torch.randn(5, 512, 2)).clamp(-1, 1), torch.randn(512, 2), None
        kept.append((mppi._scored(*arguments)[1] >= mppi._values(*arguments).topk(64).values[-1] - 1e-5).sum() / 64)
    assert np.mean(kept) > 0.8  # chance would keep half


@pytest.mark.parametrize(("deadline_ms", "iterations"), [(1, 1), (25, 2), (39, 3), (1000, 4)])
def test_a_deadline_gives_the_plan_of_the_iterations_that_fit(deadline_ms, iterations, push_model, latents):
    clock_s = itertools.count(0, 0.01)  # so each iteration takes 10 ms
    hurried = Planner(
        push_model.world, changed(push_model, iterations=4, deadline_ms=deadline_ms), clock_s=clock_s.__next__
    )
    hurried.reset(0)
    found = hurried.plan(latents[0])
    hurried.reset(0)
    inputs = {name: torch.from_numpy(array) for name, array in hurried.inputs(latents[0]).items()}
    inputs["terminal_noise"] = inputs["terminal_noise"][:iterations]
    config = changed(push_model, iterations=iterations)
    np.testing.assert_allclose(found, Mppi(push_model.world, config.action, config.planner)(**inputs)[0], atol=1e-4)


def test_a_recording_that_ignores_its_inputs_is_refused_or_left_out(push_model, monkeypatch):
    monkeypatch.setattr(RecordedGraph, "__call__", lambda replay, *_: replay._outputs)
    with pytest.raises(ConfigError, match="'graph' on cpu is not used"):
        Planner(push_model.world, push_model.config, "cpu", "graph")
    monkeypatch.setitem(AUTO_CHOICES, "cpu", ("graph", "torch"))
    planner = Planner(push_model.world, push_model.config, "cpu", "auto")
    assert planner.backend == "torch"
    assert "eager torch on the CPU" in planner.warning


@pytest.mark.parametrize(("precision", "words"), [("int8", "back end 'onnx'"), ("tf32", "device 'cuda'")])
def test_a_precision_that_cannot_be_had_is_refused(precision, words, push_model):
    with pytest.raises(ConfigError, match=words):
        Planner(push_model.world, changed(push_model, precision=precision), "cpu", "torch")


def test_it_finds_a_known_optimum(push_model):
    class Bowl(torch.nn.Module):
        """The best action is the latent itself."""

        next = staticmethod(lambda z, a: z)
        reward = staticmethod(lambda z, a: -20 * (z - a).square().sum(-1))
        value = staticmethod(lambda z, a: torch.zeros(len(z)))
        policy = staticmethod(lambda z, noise, std: torch.zeros_like(z))

    spec = push_model.config.action.model_copy(update={"max_change_per_step": None})
    config = PlannerConfig(horizon=2, min_std=0.01, execute="elite_mean")
    inputs = drawn(np.float32([0.6, -0.3]), spec, config) | {"mean": torch.zeros(2, 2)}
    action, *_ = Mppi(Bowl(), spec, config)(*inputs.values())
    assert action.tolist() == pytest.approx([0.6, -0.3], abs=0.03)


@pytest.mark.parametrize(
    ("device", "backend"),
    [("cpu", "onnx"), ("cpu", "graph"), *(pytest.param("cuda", name, marks=needs_gpu) for name in BACKEND_TYPES)],
)
def test_back_ends_agree_on_the_same_noise(device, backend, push_model, latents):
    planners = [
        Planner(push_model.world, push_model.config, *choice) for choice in (("cpu", "torch"), (device, backend))
    ]
    for planner in planners:
        planner.reset(seed=5)
    expected, found = (np.array([planner.plan(latent) for latent in latents]) for planner in planners)
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("kind", PUBLISHED)
def test_every_backbone_plans_on_onnx_as_on_torch(kind):
    model = random_model(kind)
    latent = torch.randn(model.config.backbone.latent_size).numpy()
    on_torch, on_onnx = (Planner(model.world, model.config, "cpu", name).plan(latent) for name in ("torch", "onnx"))
    np.testing.assert_allclose(on_onnx, on_torch, atol=1e-3)


def test_actions_keep_within_the_robots_caps(push_model, latents):
    planner = Planner(push_model.world, push_model.config)
    actions = np.array([np.zeros(2), *(planner.plan(latent) for latent in latents)])
    assert np.linalg.norm(actions, axis=1).max() <= 1 + 1e-5
    assert np.linalg.norm(np.diff(actions, axis=0), axis=1).max() <= push_model.config.action.max_change_per_step + 1e-5


@pytest.mark.parametrize("backend", ["torch", "onnx"])
@pytest.mark.parametrize("poison", [np.nan, np.inf, 3e38])
def test_a_latent_that_is_or_turns_non_finite_means_stop(backend, poison):
    model = random_model("tdmpc")
    planner = Planner(model.world, model.config, "cpu", backend)
    assert planner.plan(np.full(50, poison, np.float32)) is None
    assert np.isfinite(planner.plan(np.zeros(50, np.float32))).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA GPU")
@pytest.mark.parametrize("backend", ["auto", "torch", "onnx"])
def test_cuda_without_a_gpu_is_an_error(backend, push_model):
    with pytest.raises(ConfigError, match="finds no CUDA GPU"):
        Planner(push_model.world, push_model.config, "cuda", backend)
