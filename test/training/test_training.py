from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import grid_sample

from movie_lab.teachers.recipes import teacher_of
from movie_ros import ConfigError, load_model
from movie_ros.cli.train import train
from movie_ros.model.homography import warp
from movie_ros.model.layers import mlp, pixel_centres, to_images
from movie_ros.training import fast, preparing, sight
from movie_ros.training.augment import tinted
from movie_ros.training.experience import collect
from movie_ros.training.perception import StateReader
from movie_ros.training.recipe import FastRecipe, model_config
from movie_ros.training.stages import read_stage
from movie_ros.training.views import ViewCache, augmented, film
from movie_ros.training.world import StateModel
from sim_bridge.shifts import parse_shift
from sim_bridge.tasks import make_env
from support import disk_that_fills_at, random_model, robot

TINY = ["teacher_episodes=6", "planner_episodes=1", "frames=120", "test_episodes=1", "evaluation_episodes=1"]
TINY += [f"{stage}_updates=4" for stage in ("world", "world_refit", "encoder", "localiser")]


@pytest.mark.slow
def test_the_encoder_learns_from_what_the_planner_sees_and_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 20)
    settings = [*TINY, "planner_rounds=1", "encoder_refit_updates=4", "tint_std=0.3", "prior_scale=2"]
    filmed = []
    monkeypatch.setattr(sight, "film", lambda env, shots, *rest: filmed.append(shots) or film(env, shots, *rest))
    monkeypatch.setattr(fast, "_misreading_actors", None)
    train("xarm-reach", tmp_path / "whole", overrides=settings)
    assert load_model(tmp_path / "whole").config.planner.prior_weight == 1.4
    with monkeypatch.context() as patch:
        patch.setattr(preparing, "fit_localiser", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train("xarm-reach", tmp_path / "broken", overrides=settings)
    played = read_stage(tmp_path / "broken/unfinished/planner_episodes_1.safetensors")["snapshots"].flatten(0, 1)
    shares = [(shots[:, None] == played).all(-1).any(-1).float().mean() for shots in filmed[:2]]
    assert shares[0] == 0
    assert shares[1] > 0.05  # one episode of seven
    train("xarm-reach", tmp_path / "broken", overrides=settings)
    assert load_model(tmp_path / "whole").config.sha256 == load_model(tmp_path / "broken").config.sha256


@pytest.mark.parametrize("shape", [(2000, 3, 2, 2), (2000, 2, 3, 2, 2)])
def test_a_tint_is_one_gain_for_each_colour_of_a_stack_and_some_have_none(shape):
    grey = torch.full(shape, 0.1)
    assert tinted(grey, 0.0) is grey
    log_gains = (tinted(grey, 0.3) / grey).log().movedim(-3, 1).flatten(2)
    assert (log_gains == log_gains[..., :1]).all()
    changed = log_gains[(log_gains != 0).any(-1).any(-1), :, 0]
    assert len(changed) / len(grey) == pytest.approx(0.6, abs=0.04)
    assert torch.cov(changed.T) == pytest.approx(0.3**2 * torch.eye(3), abs=0.015)


@pytest.mark.slow
def test_a_killed_training_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 20)
    train("xarm-reach", tmp_path / "whole", overrides=TINY)
    with disk_that_fills_at(5000), pytest.raises(ConfigError, match=r"Cannot write .*broken"):
        train("xarm-reach", tmp_path / "broken", overrides=TINY)
    with monkeypatch.context() as patch:
        patch.setattr(preparing, "fit_localiser", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train("xarm-reach", tmp_path / "broken", overrides=TINY)
    with pytest.raises(ConfigError, match="other settings"):
        train("xarm-reach", tmp_path / "broken", seed=1, overrides=TINY)
    monkeypatch.setattr(fast, "fit_world", None)  # finished stages must not run again
    train("xarm-reach", tmp_path / "broken", overrides=TINY)
    whole, resumed = (load_model(tmp_path / name).config for name in ("whole", "broken"))
    assert resumed.sha256 == whole.sha256
    assert set(whole.score) >= {"planner", "policy_head", "scrambled_dynamics", "frozen_image", "planner_any"}
    assert "evaluation,8,success" in (tmp_path / "broken/curves.csv").read_text()
    assert (tmp_path / "broken/curves.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "broken/unfinished").exists()


def test_imagined_cameras_agree_with_real_renders():
    with closing(make_env("xarm-push")) as env:
        snapshots = collect(env, teacher_of("xarm-push", env), None, range(6), (0.5,), lambda *_: None)["snapshots"]
        snapshots = snapshots.flatten(0, 1)[::6]
        footage = film(env, snapshots, lambda *_: None, FastRecipe())
        env.shift = parse_shift("pose:azimuth_deg=35,elevation_deg=10,distance_scale=1.2")
        env.reset(0)
        real = to_images(film(env, snapshots[::10], lambda *_: None, FastRecipe()).frames)
    assert footage.surface.camera_height_m == pytest.approx(0.82, abs=0.005)

    moves = torch.tensor([np.radians(35), np.radians(10), 0, 0, 0, np.log(1.2), 0]).float().expand(len(real), -1)
    cameras = footage.surface.cameras(moves, torch.full((len(real),), 0.642))
    imagined = footage.seen_from(torch.arange(len(snapshots))[::10], cameras)
    flat_only = warp(to_images(footage.frames[::10]), cameras.homography.inverse())

    def cube_px(images):
        green = (images[:, 1] - images[:, 0] > 0.25).flatten(1).float()
        return green @ torch.cartesian_prod(torch.arange(84.0), torch.arange(84.0)) / green.sum(1, keepdim=True)

    miss_px, flat_miss_px = ((cube_px(one) - cube_px(real)).norm(dim=1).mean() for one in (imagined, flat_only))
    assert miss_px < 0.7 < flat_miss_px


def test_the_pixel_encoder_equals_the_reader_followed_by_the_state_encoder(push_model):
    reader, state_encoder = StateReader(push_model.config, 10), mlp(10, 128, 128, 50)
    stacks = torch.rand(3, 1, 3, 84, 84)
    torch.testing.assert_close(reader.chained(state_encoder)(stacks), state_encoder(reader(stacks)), atol=1e-5, rtol=0)


def test_a_stacks_frames_are_read_one_by_one_and_in_order():
    config = model_config("test", *robot(2, 0), frame_stack=3, state_size=5)
    reader, stacks = StateReader(config, 5), torch.rand(4, 3, 3, 32, 32)
    world = StateModel(config, {"states": torch.zeros(1, 1, 5), "robot_states": torch.zeros(1, 1, 0)})
    states = torch.stack([reader(stacks[:, [index]]) for index in range(3)], 1)
    latents = reader.chained(world.deployed_encoder())(stacks)
    torch.testing.assert_close(latents, world(states, torch.zeros(4, 0)), atol=1e-5, rtol=0)


@pytest.mark.parametrize("task", ["cheetah-run", "pendulum-swingup", "reacher-hard"])
def test_imagined_cameras_agree_with_real_renders_of_a_planar_scene(task):
    with closing(make_env(task)) as env:
        snapshots = collect(env, teacher_of(task, env), None, range(8), (0.5,), lambda *_: None, 30)["snapshots"]
        snapshots = snapshots.flatten(0, 1)[::3]
        footage = film(env, snapshots, lambda *_: None, FastRecipe(planar=True))
        env.shift = parse_shift(
            "pose:elevation_deg=-30" if task == "reacher-hard" else "pose:azimuth_deg=35,elevation_deg=10"
        )
        real = to_images(film(env, snapshots, lambda *_: None, FastRecipe(planar=True)).frames)
        pivots_m = torch.tensor([env.restore(one) or env.view.distance_m for one in snapshots.numpy()])
    surface, moves = footage.surface, torch.zeros(len(real), 7)
    moves[:, :2] = torch.tensor([0.0, -30] if task == "reacher-hard" else [35.0, 10]).deg2rad()
    cameras = surface.cameras(moves, pivots_m * -surface.up[2] / surface.camera_height_m)
    imagined = footage.seen_from(torch.arange(len(real)), cameras)

    def body_px(images):
        """The centre and the spread of its red, which the background lacks."""
        red, places = (images[:, 0] - 0.4).relu().flatten(1), 42 * pixel_centres(84, 84)
        red = red / red.sum(1, keepdim=True)
        return torch.cat([red @ places, (red @ places**2 - (red @ places) ** 2).sqrt()], 1)

    miss_px, unmoved_miss_px = (
        (body_px(one) - body_px(real)).norm(dim=1).mean() for one in (imagined, to_images(footage.frames))
    )
    assert miss_px < min(1.2, unmoved_miss_px / 2)


def test_the_deployed_world_takes_the_robots_state_in_its_own_units():
    data = {"states": torch.randn(4, 9, 2, 5), "robot_states": 3 + 0.1 * torch.randn(4, 9, 30)}
    model = StateModel(random_model("modem").config, data)
    deployed = model.deployed().latent(model.deployed_encoder()(data["states"].flatten(-2)), data["robot_states"])
    torch.testing.assert_close(deployed, model(*data.values()), atol=1e-4, rtol=0)


def test_marks_lie_on_what_they_name_in_augmented_views():
    with closing(make_env("reacher-hard")) as env:
        snapshots = torch.stack([env.reset(seed) or torch.from_numpy(env.snapshot()) for seed in range(40)])
        footage = film(env, snapshots, lambda *_: None, FastRecipe(planar=True, camera_range=0.3))
    _, images, marks, _ = ViewCache(partial(augmented, footage, FastRecipe()), 40, showings=2)(32)
    red, green, _ = grid_sample(images[:, 0], marks[:, None, -1:], align_corners=False).unbind(1)
    assert (red > 1.3 * green).float().mean() > 0.85  # the arm sometimes hides the target
