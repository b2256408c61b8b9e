"""The models from a user's own episodes, on the lived-in bench, in one process."""

from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from movie_ros import Controller, Learner, load_model, prepare
from movie_ros.adaptation.table_fit import TableFit, has_grain
from movie_ros.camera.resize import fitted
from movie_ros.core.environment import episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.model.catalog import shipped_models
from movie_ros.model.homography import from_offsets, project
from movie_ros.model.layers import to_images
from movie_ros.recording.results import RunResult
from sim_bridge.closed_loop import ClosedLoop
from sim_bridge.shifts import DEMO_KNOCK, NamedShift, parse_shift
from sim_bridge.tasks.xarm.lived_in import LivedIn
from sim_bridge.tasks.xarm.push import CUBE_HALF_SIDE_M, Push

MODEL = Path(__file__).parents[2] / "results/own_cell/xarm-push/model"
WORK_M = np.array([(x, y) for x in (0.35, 0.47, 0.6) for y in (-0.18, 0, 0.18)])


class FilmedPush(Push):
    """As the stand-in films it, and with its nodes' delay."""

    delay_range_steps = 3, 3

    def frame(self):
        return fitted(self.shot((168, 168), with_depth=False).picture, self.observation_spec)


@contextmanager
def bench(shift):
    with closing(FilmedPush(lived_in=True)) as env:
        env.shift = NamedShift(shift, (*parse_shift(shift).parts, LivedIn()))
        env.reset(100)
        yield env


def pixels(view, height_m):
    points_m = np.column_stack([WORK_M, np.full(len(WORK_M), height_m)])
    right, up, backward = ((points_m - view.position_m) @ view.rotation).T
    return np.stack([right, -up], 1) / (-backward * np.tan(np.radians(view.fov_deg) / 2))[:, None]


def true_warp(env, height_m):
    warp, _ = cv2.findHomography(pixels(env.rig.training_view, height_m), pixels(env.view, height_m))
    return torch.tensor(warp).float()


def miss_px(env, warp, height_m):
    found = project(warp[None], torch.tensor(pixels(env.rig.training_view, height_m)).float())[0]
    return 42 * np.linalg.norm(found.numpy() - pixels(env.view, height_m), axis=1).mean()


def fit_from(env, guess):
    model = load_model(MODEL)
    images = to_images(torch.from_numpy(env.frame()))[None]
    return TableFit(model.preparation.table, model.world).fitted(images, guess)


@pytest.mark.parametrize("shift", ["none", "novel", DEMO_KNOCK, "pose:azimuth_deg=-35,elevation_deg=10"])
def test_the_fit_puts_back_the_plane_through_the_cube_and_not_the_tables(shift):
    height_m = 0.8 * CUBE_HALF_SIDE_M
    with bench(shift) as env:
        guess = true_warp(env, 0) @ from_offsets(torch.tensor([0.02, 0, 0.03, 0, -0.02, 0.02, 0, 0]))
        warp = fit_from(env, guess)
        assert miss_px(env, warp, height_m) < 0.4 < miss_px(env, guess, height_m)
        assert shift == "none" or miss_px(env, warp, 0) > 0.5


def test_no_table_is_found_from_far_off_or_through_a_broken_warp():
    with bench(DEMO_KNOCK) as env:
        for guess in (torch.eye(3), torch.zeros(3, 3), torch.full((3, 3), torch.nan)):
            assert fit_from(env, guess) is None


def test_a_plain_bench_has_nothing_to_fit():
    assert has_grain(load_model(MODEL).preparation.table)
    assert not has_grain(load_model(shipped_models()["xarm-pick-place"]).preparation.table)


def test_prepare_would_lose_what_train_gave_a_tabletop_model_and_says_so(tmp_path):
    with pytest.raises(ConfigError, match="train --start-from"):
        prepare(MODEL, tmp_path / "episodes", tmp_path / "model")


def jobs(shift, method, count, **planner):
    model = load_model(MODEL)
    model = model.with_planner(model.config.planner.model_copy(update=planner))
    result = RunResult(task="push", shift=shift, method=method, seed=0, model_hash="", settings={}, metric="success")
    with bench(shift) as env:
        loop = ClosedLoop(env, Controller(model, device="cpu"), Learner(model, method), result, None, None, 2, None)
        for number in range(count):
            loop.run_episode(episode_seed(100, number), frozen_image=False)
    return result


@pytest.mark.slow
def test_live_pushes_again_after_the_demos_knock():
    result = jobs(DEMO_KNOCK, "live", 4)
    assert result.score >= 0.75
    assert "recovered" in [episode.adaptation_state for episode in result.episodes]


@pytest.mark.slow
def test_the_planner_pushes_better_than_the_head():
    assert jobs("none", "none", 6).score >= jobs("none", "none", 6, iterations=0).score + 0.3
