import math

import numpy as np
import pytest
import torch

from movie_ros import ConfigError
from movie_ros.model.config import PlannerConfig
from movie_ros.model.layers import to_images
from movie_ros.model.published import PUBLISHED
from movie_ros.planning.mppi import Mppi, input_shapes
from movie_ros.planning.planner import Planner
from support import random_model, teacher_transitions

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.fixture(scope="module")
def latents(push_model):
    stacks = np.stack([step.before.stack for step in teacher_transitions("xarm-push", "none", [3])[:60:6]])
    return push_model.encoder(to_images(torch.from_numpy(stacks))).numpy()


def textbook_mppi(world, spec, config, latent, recent, mean, sample_noise, policy_noise, terminal_noise, pick):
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
    std = torch.full_like(mean, config.start_std)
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
        inputs = {name: torch.randn(shape) for name, shape in input_shapes(50, spec, config).items()}
        inputs |= {"latent": torch.from_numpy(latent), "pick": torch.rand(1)}
        inputs["recent_actions"] = 0.5 * inputs["recent_actions"].tanh()
        ours = Mppi(push_model.world, spec, config)(*inputs.values())[:2]
        torch.testing.assert_close(
            ours, textbook_mppi(push_model.world, spec, config, *inputs.values()), atol=2e-3, rtol=0
        )


def test_it_finds_a_known_optimum(push_model):
    class Bowl(torch.nn.Module):
        """The best action is the latent itself."""

        next = staticmethod(lambda z, a: z)
        reward = staticmethod(lambda z, a: -20 * (z - a).square().sum(-1))
        value = staticmethod(lambda z, a: torch.zeros(len(z)))
        policy = staticmethod(lambda z, noise, std: torch.zeros_like(z))

    spec = push_model.config.action.model_copy(update={"max_change_per_step": None})
    config = PlannerConfig(horizon=2, min_std=0.01, execute="elite_mean")
    inputs = {name: torch.randn(shape) for name, shape in input_shapes(2, spec, config).items()}
    action, *_ = Mppi(Bowl(), spec, config)(
        *(inputs | {"latent": torch.tensor([0.6, -0.3]), "mean": torch.zeros(2, 2)}).values()
    )
    assert action.tolist() == pytest.approx([0.6, -0.3], abs=0.03)


@pytest.mark.parametrize(
    ("device", "backend"),
    [("cpu", "onnx"), pytest.param("cuda", "torch", marks=needs_gpu), pytest.param("cuda", "onnx", marks=needs_gpu)],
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
