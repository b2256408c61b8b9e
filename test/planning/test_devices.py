"""What would go wrong on a GPU, tried without one."""

import copy
import gc
import sys
import weakref
from contextlib import closing, nullcontext

import numpy as np
import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import RuntimeException

import drawn_table
from movie_ros import ConfigError, Controller
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.movie import Movie
from movie_ros.adaptation.settings import resolve_settings
from movie_ros.planning import backends
from movie_ros.planning.mppi import Mppi
from movie_ros.planning.planner import Planner
from movie_ros.recording.episodes import record
from movie_ros.runtimes import recorded_graph
from movie_ros.runtimes.onnx import OnnxSession
from movie_ros.training import perception, preparing, recorded
from movie_ros.training.acting import planning_policy
from movie_ros.training.online.recipe import online_config, online_recipe
from movie_ros.training.online.trainer import Trainer
from movie_ros.training.recipe import EpisodesRecipe, RecordedRecipe, model_config
from movie_ros.training.stages import Stages
from movie_ros.training.tabletop import keypoints
from movie_ros.training.tabletop import recipe as tabletop
from movie_ros.training.tabletop.things import find_things
from second_device import SecondDevice
from sim_bridge.tasks import make_env
from support import PERIOD_NS, packet_of, random_frame, teacher_episodes, teacher_transitions

GPU = "meta"
pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(backends, "DEVICES", ("cpu", GPU))
    # Torch has these for CUDA, and not for `meta`.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *_: None)
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_device_has_foreach_support", lambda *_: True)
    monkeypatch.setattr(torch.Tensor, "new_tensor", lambda like, values, **_: torch.tensor(values).to(like))
    monkeypatch.setattr(torch.__future__, "_swap_module_params_on_conversion", True)
    with SecondDevice():
        yield


def fail(*_):
    raise RuntimeError("CUDA error: operation failed due to a previous error during capture\nMore lines")


def test_the_second_device_computes_and_is_as_strict_as_a_gpu(gpu):
    there = torch.arange(3.0).to(GPU)
    there[1:].mul_(2)
    assert there.cpu().tolist() == [0, 2, 4]
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(3)
    with pytest.raises(TypeError, match="cpu"):
        there.numpy()


def test_a_recorded_planner_keeps_its_weights_alive_and_then_lets_them_go(gpu, push_model, monkeypatch):
    weights = []

    def note_weights(mppi, _):
        weights.extend(map(weakref.ref, (*mppi.parameters(), *mppi.buffers())))

    # Like a CUDA graph, and unlike a trace, this recording holds on to nothing.
    monkeypatch.setattr(recorded_graph, "_traced", lambda function, inputs: (lambda: None, function(*inputs)))
    config = push_model.config
    example = Planner(push_model.world, config).inputs(np.zeros(50, np.float32))
    mppi = Mppi(push_model.world, config.action, config.planner)
    mppi.register_forward_pre_hook(note_weights)
    run = backends.graph_backend(mppi, example, GPU)
    gc.collect()
    assert weights
    assert all(weight() is not None and weight().is_meta for weight in weights)
    del run
    gc.collect()
    assert not any(weight() is not None for weight in weights)


@pytest.mark.parametrize(("home", "device"), [(GPU, GPU), ("cpu", GPU), (GPU, "cpu")])
def test_a_planner_takes_a_model_from_either_device_and_leaves_it_there(home, device, gpu, push_model):
    world, latent = copy.deepcopy(push_model.world).to(home), np.ones(50, np.float32)
    expected = Planner(push_model.world, push_model.config).plan(latent)
    np.testing.assert_allclose(Planner(world, push_model.config, device).plan(latent), expected, atol=2e-3)
    assert {weight.device.type for weight in world.parameters()} == {home}


def test_a_controller_acts_and_swaps_as_on_the_cpu(gpu, reach_model):
    controllers = [Controller(reach_model, device=device, backend="torch") for device in ("cpu", GPU)]
    for version, layout in enumerate(["homography", "affine2", "fixed"], 1):
        packet = packet_of(reach_model, version, layout=layout, nudge=0.002 * version).to_bytes()
        for controller in controllers:
            controller.swap(packet)
        expected, found = (one.act(version * PERIOD_NS, random_frame(reach_model)) for one in controllers)
        np.testing.assert_allclose(found, expected, atol=2e-3)
        np.testing.assert_allclose(*(one.corrected_frame().astype(int) for one in controllers), atol=1)


@pytest.mark.parametrize(("method", "steps"), [("idm", 2), ("warm", 1), ("live", 16)])
def test_a_method_learns_and_resumes_on_another_device(method, steps, gpu, reach_model):
    small = {} if method == "warm" else {"batch": 2, "updates_per_step": 1}
    settings = resolve_settings(method, reach_model.config.planner, small).method
    learner = Learner(reach_model, method, settings, device=GPU)
    for transition in teacher_transitions("xarm-reach", "novel", [0])[:steps]:
        learner.observe(transition)
        learner.update()
    assert learner.report().updates > 0 or method == "warm"
    packet = learner.take_packet()
    learner.reset()
    learner.resume_from(packet)
    assert learner.take_packet()


@pytest.mark.parametrize(
    ("kind", "own"), [("modem", {"thin_targets": "true"}), ("vigmo", {"vigmo": "conv"}), ("vigmo", {"vigmo": "full"})]
)
def test_a_published_recipe_trains_and_plans_on_another_device(kind, own, gpu, tmp_path):
    tiny = {"steps": "4", "seed_steps": "4", "batch": "2", "evaluation_episodes": "1", "cloning_passes": "1"}
    with closing(make_env("xarm-reach")) as env:
        config = online_config(kind, "reduced", "xarm-reach", env)
        config = config.model_copy(update={"planner": config.planner.model_copy(update={"iterations": 1})})
        env.observation_spec, env.episode_steps = config.observation, 4
        shown = [record(env, lambda *_: np.ones(2, np.float32), 0)] if kind == "modem" else []
        recipe = online_recipe(kind, "reduced", 4, tiny | own)
        model = Trainer(env, config, recipe, Stages(tmp_path, 0, {}, lambda *_: None, GPU), shown).train()
    last_layer = list(model.world.reward_head.parameters())[-2]
    assert last_layer.is_cpu
    assert last_layer.abs().max() > 0  # it starts at zero


def test_a_model_in_training_plans_although_its_device_breaks_ties_otherwise(gpu, push_model, monkeypatch):
    monkeypatch.setattr(backends, "mismatch", lambda *_: "its plan differs")
    model = copy.deepcopy(push_model)
    for network in (model.encoder, model.world):
        network.to(GPU)
    with pytest.raises(ConfigError, match="its plan differs"):
        Planner(model.world, model.config, GPU)
    frame = np.zeros(model.config.observation.frame_shape, np.uint8)
    state = np.zeros(len(model.config.observation.state), np.float32)
    assert np.isfinite(planning_policy(model, GPU)(0, frame, state)).all()


def test_the_recorded_recipe_trains_on_another_device(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 2)
    monkeypatch.setattr(preparing, "MIN_SPANS", 1)
    monkeypatch.setattr(perception, "BATCH", 6)
    with closing(make_env("xarm-reach")) as env:
        config = model_config("xarm-reach", env.observation_spec, env.action_spec)
    recipe = RecordedRecipe(vigmo="conv", encoder_updates=1, world_updates=2, localiser_updates=1)
    stages = Stages(tmp_path, 0, {}, lambda *_: None, GPU)
    episodes = teacher_episodes("xarm-reach", "none", [0])
    model = recorded.train(episodes, torch.tensor([True]), config, recipe, stages, None)
    assert model.preparation.usual_losses.isfinite().all()
    assert {weight.device.type for weight in model.world.parameters()} == {"cpu"}


def test_a_tabletop_model_trains_and_plans_on_another_device(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 2)
    monkeypatch.setattr(preparing, "MIN_SPANS", 1)
    monkeypatch.setattr(keypoints, "BATCH", 6)
    episodes = [drawn_table.demonstration(seed)[0] for seed in range(12)]
    good = torch.tensor([bool(episode.success[-1]) for episode in episodes])
    config = tabletop.tabletop_config(model_config("table", drawn_table.OBSERVATION, drawn_table.ACTION), things=1)
    recipe = EpisodesRecipe(encoder_updates=1, world_updates=4, localiser_updates=1)
    stages = Stages(tmp_path, 0, {}, lambda *_: None, GPU)
    model = tabletop.train(episodes, good, find_things(episodes), config, recipe, stages, None)
    frame, state = episodes[0].images[0], episodes[0].robot_states[0]
    here, there = (Controller(model, backend="torch", device=device).act(0, frame, state) for device in ("cpu", GPU))
    assert there == pytest.approx(here, abs=1e-5)


def test_auto_outlives_a_failed_capture_and_an_onnx_runtime_error(push_model, monkeypatch):
    def fail_to_run(*_):
        raise RuntimeException("CUBLAS failure 3")

    monkeypatch.setitem(backends.AUTO_CHOICES, "cpu", backends.AUTO_CHOICES["cuda"])
    monkeypatch.setattr(recorded_graph, "_traced", fail)
    monkeypatch.setattr(OnnxSession, "__call__", fail_to_run)
    planner = Planner(push_model.world, push_model.config, "cpu", "auto")
    assert planner.backend == "torch"
    assert "during capture. Back end 'onnx'" in planner.warning
    assert "CUBLAS failure 3" in planner.warning
    with pytest.raises(ConfigError, match=r"'graph'.*during capture"):
        Planner(push_model.world, push_model.config, "cpu", "graph")


def test_eyes_and_updates_that_cannot_be_recorded_run_eagerly(reach_model, monkeypatch):
    monkeypatch.setattr("movie_ros.control.encoding.RecordedGraph", fail)
    monkeypatch.setitem(backends.BACKEND_TYPES, "graph", backends.torch_backend)
    controller = Controller(reach_model, device="cpu", backend="graph")
    controller.swap(packet_of(reach_model, layout="homography").to_bytes())
    assert np.isfinite(controller.act(0, random_frame(reach_model))).all()
    assert "homography eyes failed with RuntimeError" in controller.warning

    monkeypatch.setattr(recorded_graph, "_traced", fail)
    monkeypatch.setattr(Movie, "recorded_on", ("cpu",))
    learner = Learner(reach_model, "movie", resolve_settings("movie", reach_model.config.planner, {"batch": 1}).method)
    learner.observe(teacher_transitions("xarm-reach", "none", [0])[0])
    assert learner.update()
    assert "during capture, so learning runs eagerly" in learner.report().adapt_warning


def test_a_process_that_only_learns_gets_the_precision_too(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    switches = torch.backends.cuda.matmul, torch.backends.cudnn
    assert backends.resolve_device("auto", "tf32") == "cuda"
    assert [switch.allow_tf32 for switch in switches] == [True, True]
    backends.resolve_device("cuda")
    assert [switch.allow_tf32 for switch in switches] == [False, False]
