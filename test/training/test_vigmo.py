from contextlib import closing

import cv2
import numpy as np
import pytest
import torch

from movie_lab.teachers.recipes import RECIPES, teacher_of
from movie_ros import ConfigError, load_model
from movie_ros.cli.train import train
from movie_ros.model.catalog import shipped_models
from movie_ros.recording.episodes import record
from movie_ros.training.acting import random_policy
from movie_ros.training.experience import collect
from movie_ros.training.online.recipe import online_config, online_recipe
from movie_ros.training.online.replay import ReplayBuffer
from movie_ros.training.online.vigmo import VigmoAgent
from movie_ros.training.perception import StateReader, fit_reader
from movie_ros.training.recipe import FastRecipe, VigmoRecipe
from movie_ros.training.views import Views, film
from movie_ros.training.vigmo import Contrast, StrongAugmentation, regulariser
from sim_bridge.tasks import make_env


@pytest.fixture(scope="module")
def config_and_slices():
    with closing(make_env("reacher-easy")) as env:
        config = online_config("vigmo", "reduced", "reacher-easy", env, least_frames=2)
        env.observation_spec, env.episode_steps = config.observation, 20
        replay = ReplayBuffer(config.planner.horizon, 2, 99, "cpu")
        replay.add(record(env, random_policy(2, np.random.default_rng(0)), 0))
    return config, replay.sample(6)[0]


def agent_of(config, variant):
    return VigmoAgent(config, online_recipe("vigmo", "reduced", 20, {"vigmo": variant}))


@pytest.mark.parametrize("variant", ["full", "const_aug", "conv", "curl"])
def test_a_draw_is_shared_by_a_stack_and_only_under_const_aug_by_a_slice(config_and_slices, variant):
    config, slices = config_and_slices
    same_frame = slices.stacks[:1, :1, :1].expand_as(slices.stacks)
    for view in agent_of(config, variant).views(same_frame):
        torch.testing.assert_close(view[:, :, 0], view[:, :, 1])
        assert not torch.equal(view[:, 0], view[:, 1])
        assert torch.equal(view[0], view[1]) == (variant == "const_aug")


@pytest.mark.parametrize("variant", ["full", "curl"])
def test_half_the_rollouts_start_from_strong_views_and_all_aim_at_weak_ones(config_and_slices, variant):
    config, slices = config_and_slices
    agent = agent_of(config, variant)
    torch.manual_seed(1)
    weak, strong = (agent.online.of_images(view, slices.states) for view in agent.views(slices.stacks))
    torch.manual_seed(1)
    first, aims, _ = agent.encoded(slices)
    torch.testing.assert_close(first, torch.cat([weak[0, :3], strong[0, 3:]]))
    torch.testing.assert_close(aims, weak[1:])
    assert not aims.requires_grad
    assert not torch.allclose(weak, strong)

    before = {name: one.clone() for name, one in agent.named_parameters()}
    assert all(agent.update(slices)[0]["regulariser"] > 0 for _ in range(3))
    assert [name for name, one in agent.named_parameters() if torch.equal(one, before[name])] == []


@pytest.mark.parametrize("variant", ["full", "const_aug", "conv", "curl"])
def test_both_views_are_encoded_in_bfloat16_if_that_is_set(config_and_slices, variant):
    config, slices = config_and_slices
    agent, seen = agent_of(config, variant), set()
    agent.online.image_dtype = torch.bfloat16
    agent.online.encoder.convolutions[0].register_forward_hook(lambda _, __, maps: seen.add(maps.dtype))
    agent.encoded(slices)
    assert seen == {torch.bfloat16}


def test_mixing_only_mixes_the_views_as_full_does_and_has_no_regulariser(config_and_slices):
    config, slices = config_and_slices
    encoded = {}
    for variant in ("full", "mixing_only"):
        torch.manual_seed(1)
        encoded[variant] = agent_of(config, variant).encoded(slices)
    torch.testing.assert_close(encoded["mixing_only"][:2], encoded["full"][:2])
    assert (list(encoded["full"][2]), encoded["mixing_only"][2]) == (["regulariser"], {})


def test_the_regularisers_are_the_papers():
    strong, weak = torch.randn(2, 5, 8)
    unit = torch.nn.functional.normalize
    assert regulariser(strong, weak) == pytest.approx((unit(strong) - unit(weak)).square().sum(1).mean().item())
    expected = torch.nn.functional.cross_entropy(strong @ weak.T, torch.arange(5))
    torch.testing.assert_close(Contrast(8)(strong, weak), expected)


def test_the_published_recipe_averages_the_regulariser_over_the_latent_as_soda_does(config_and_slices, monkeypatch):
    config, slices = config_and_slices
    agent = agent_of(config, "full")
    views = agent.views(slices.stacks)
    monkeypatch.setattr(agent, "views", lambda _: views)
    weak, strong = (agent.online.of_images(view[:-1], slices.states[:-1]) for view in views)
    error = torch.nn.functional.normalize(strong, dim=-1) - torch.nn.functional.normalize(weak, dim=-1)
    assert agent.encoded(slices)[2]["regulariser"].item() == pytest.approx(error.square().mean().item(), rel=0.05)


def noise_views(index):
    images = torch.rand(len(index), 1, 3, 84, 84)
    return Views(index, images, torch.zeros(len(index), 0, 2), torch.ones_like(images[:, :, :1]))


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bfloat16_is_used_only_where_the_processor_has_it(monkeypatch, native, dtype):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: native)
    reader, seen = StateReader(load_model(shipped_models()["xarm-push"]).config, 4), set()
    reader.encoder.convolutions[0].register_forward_hook(lambda _, __, maps: seen.add(maps.dtype))
    recipe = FastRecipe(bfloat16=True, encoder_updates=1, showings=1)
    fit_reader(reader, noise_views, torch.ones(8, 4), recipe, lambda *_: None)
    assert seen == {dtype}


def test_the_regulariser_does_not_pull_on_a_keypoint_that_the_reading_leaves_unused():
    reader = StateReader(load_model(shipped_models()["xarm-push"]).config, 4)
    reader.head[0].weight.data[:, -2:] = 0
    gradients = []
    reader.encoder.convolutions[-1].weight.register_hook(gradients.append)

    recipe = FastRecipe(vigmo="full", encoder_updates=1, showings=1)
    fit_reader(reader, noise_views, torch.ones(8, 4), recipe, lambda *_: None, weights=torch.zeros(8, 4))
    assert gradients[0].flatten(1).any(1).tolist() == [True] * 15 + [False]


def test_overlays_come_from_the_users_folder(tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), np.full((20, 30, 3), (0, 0, 255), np.uint8))
    recipe = VigmoRecipe(vigmo="full", overlay_folder=str(tmp_path))
    blended = StrongAugmentation(recipe)(torch.full((2, 1, 3, 40, 48), 0.2))
    assert blended.mean((0, 1, 3, 4)).tolist() == pytest.approx([0.6, 0.1, 0.1])
    (tmp_path / "broken.jpg").write_text("not a picture")
    with pytest.raises(ConfigError, match=r"broken\.jpg is not a picture"):
        StrongAugmentation(recipe)


def test_an_overlay_is_blended_in_or_replaces_a_known_background(tmp_path):
    cv2.imwrite(str(tmp_path / "white.png"), np.full((8, 8, 3), 255, np.uint8))
    strong = StrongAugmentation(VigmoRecipe(vigmo="full", overlay_folder=str(tmp_path)))
    black, left_half = torch.zeros(32, 1, 3, 2, 2), torch.tensor([1.0, 0]).expand(32, 1, 1, 2, 2)
    assert strong(black, left_half)[:, 0, 0, 0].unique(dim=0).tolist() == [[0, 1], [0.5, 0.5]]
    assert strong(black, torch.ones_like(left_half)).unique().tolist() == [0.5]


def test_with_replace_fixtures_only_what_moves_is_foreground():
    """The finger's base is fixed, and stands above the ground."""
    task = "finger-spin"
    with closing(make_env(task)) as env:
        snapshots = collect(env, teacher_of(task, env), None, range(6), (1.0,), lambda *_: None, 20)["snapshots"]
        recipes = (FastRecipe(planar=True, replace_fixtures=replaces) for replaces in (False, True))
        footages = [film(env, snapshots.flatten(0, 1), lambda *_: None, recipe) for recipe in recipes]
    standing, moving = (one.foreground(torch.arange(len(one.frames))).bool() for one in footages)
    assert standing.all(0).any()
    assert not moving.all(0).any()
    assert not (moving & ~standing).any()
    sometimes_bare = standing & ~standing.all(0)
    assert moving[sometimes_bare].all()


@pytest.mark.parametrize("task", ["finger-spin", "xarm-push"])
def test_the_foreground_of_an_imagined_view_is_where_its_bodies_are(task):
    recipe = FastRecipe(**RECIPES[task].settings)
    with closing(make_env(task)) as env:
        snapshots = collect(env, teacher_of(task, env), None, range(4), (0.5,), lambda *_: None, 20)["snapshots"]
        footage = film(env, snapshots.flatten(0, 1), lambda *_: None, recipe)
    index = torch.arange(len(footage.frames))
    standing = footage.foreground(index)
    assert 0.02 < standing.mean() < 0.5
    footage.frames[:] = 255 * standing.permute(0, 2, 3, 1).byte()  # white bodies on black
    footage._bare[:] = 0
    seen, foregrounds = footage.layered_from(index, footage.draw_cameras(len(index))[0]).split(3, 1)
    assert foregrounds.mean() > 0.02
    assert (seen - foregrounds).abs().mean() < 0.1 * foregrounds.mean()


def test_a_goal_that_lies_flat_is_foreground():
    with closing(make_env("xarm-reach")) as env:
        snapshots = torch.from_numpy(np.stack([env.reset(seed) or env.snapshot() for seed in range(30)]))
        footage = film(env, snapshots, lambda *_: None, FastRecipe())
    red, green, _ = footage.frames.int().unbind(-1)
    on_goals = footage.foreground(torch.arange(30))[:, 0][red > green + 100]
    assert len(on_goals) > 300
    assert on_goals.mean() > 0.99


@pytest.mark.parametrize(
    ("recipe", "setting", "message"),
    [
        ("tdmpc", "vigmo=full", "--recipe vigmo"),
        ("fast", "vigmo=const_aug", "curl"),
        ("fast", "vigmo=mixing_only", "curl"),
        ("tdmpc2", "overlay_folder=.", "vigmo=full"),
        ("tdmpc2", "thin_targets=true", "tdmpc and modem"),
        ("fast", "relabelling_std=0.1", "learned DMControl teachers"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(tmp_path, recipe, setting, message):
    with pytest.raises(ConfigError, match=message):
        train("reacher-easy", tmp_path, recipe, overrides=[setting])


@pytest.mark.slow
def test_the_fast_recipe_trains_a_planar_task_with_vigmo_and_reports_its_efficiency(tmp_path, monkeypatch):
    monkeypatch.setattr("sim_bridge.tasks.dmcontrol.scene.CONTROL_STEPS", 160)
    monkeypatch.setattr("sim_bridge.scoring.DRQ_V2_RETURNS", {"cartpole-swingup": 1e-9})
    settings = ["vigmo=curl", "showings=1", "teacher_episodes=4", "planner_episodes=1", "frames=100", "test_episodes=1"]
    settings += [
        "evaluation_episodes=1",
        *(f"{one}_updates=3" for one in ("world", "world_refit", "encoder", "localiser", "cloning")),
    ]
    train("cartpole-swingup", tmp_path, overrides=settings)
    config = load_model(tmp_path).config
    assert (config.observation.frame_stack, config.score["metric"]) == (2, "return")
    assert config.score["episodes_to_percent_of_drq_v2"] == {"25": 4, "50": 4, "75": 4}
