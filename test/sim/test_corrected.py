"""The corrector in closed loop, before a model that knows nothing of it."""

import numpy as np
import pytest

from cells import cell_reference
from movie_ros import ConfigError
from movie_ros.model.catalog import shipped_models
from movie_ros.view.reference import save_reference
from sim_bridge import evaluate
from sim_bridge.depth_sensor import sensed_depth_m
from sim_bridge.references import record_reference
from sim_bridge.shifts import DEMO_KNOCK

PLAIN = shipped_models()["xarm-push"].parent / "plain/xarm-push"
TURNED = "pose:pan_deg=10,roll_deg=45"


def test_a_frozen_model_works_from_its_first_episode_under_a_turned_camera(tmp_path):
    save_reference(record_reference("xarm-push"), tmp_path / "home")
    run = {"model": PLAIN, "shift": TURNED, "method": "none", "episodes": 3, "seed": 100}
    corrected = evaluate("xarm-push", reference=tmp_path / "home", **run)
    assert [episode.success for episode in corrected.episodes] == [True] * 3
    assert all(set(episode.view_states) == {"corrected"} for episode in corrected.episodes)
    assert not any(episode.success for episode in evaluate("xarm-push", **run).episodes)


def test_a_missing_reference_is_named_before_the_run(tmp_path):
    with pytest.raises(ConfigError, match="movie-ros reference"):
        evaluate("xarm-push", reference=tmp_path / "nowhere")


@pytest.mark.parametrize("sensor", ["rgbd", "urdf"])
def test_a_frozen_model_works_from_its_first_episode_under_a_camera_that_has_travelled(sensor, tmp_path):
    save_reference(cell_reference(sensor), tmp_path / "home")
    run = {"model": PLAIN, "shift": "novel+pose:roll_deg=70", "method": "none", "episodes": 1, "seed": 100}
    assert evaluate("xarm-push", reference=tmp_path / "home", **run).episodes[0].success
    assert not evaluate("xarm-push", **run).episodes[0].success


def test_live_corrects_in_3d_by_default_and_withholds_its_all_clear_when_the_work_is_out_of_sight():
    result = evaluate("xarm-reach", shift=DEMO_KNOCK, shift_at=["1:pose:pan_deg=-22"], episodes=2, seed=100)
    knocked, turned_away = result.episodes
    assert (knocked.success, knocked.adaptation_state, set(knocked.view_states)) == (True, "recovered", {"corrected"})
    assert turned_away.adaptation_state == "unrecoverable"


def test_simulated_depth_has_holes_ragged_edges_and_noise_that_grows_with_distance():
    true_m = np.repeat(np.float32([[1, 2]]), 100, 1).repeat(200, 0)
    depth_m = sensed_depth_m(true_m, np.random.default_rng(0))
    near, far = depth_m[:, :95], depth_m[:, 105:]
    assert (near[near > 0].std(), far[far > 0].std()) == pytest.approx((0.003, 0.012), 0.1)
    assert (near == 0).mean() == pytest.approx(0.02, abs=0.007)
    assert min((depth_m[:, 99] == 0).mean(), (depth_m[:, 99] > 1.5).mean()) > 0.15
