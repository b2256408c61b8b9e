import shutil

import numpy as np
import pytest

from movie_ros import ConfigError, Corrector, load_model
from movie_ros.cli.collect import collect
from movie_ros.cli.prepare import prepare
from movie_ros.cli.train import train
from movie_ros.model.catalog import shipped_models
from movie_ros.recording.episodes import episode_files
from movie_ros.training import preparing
from sim_bridge import evaluate

TINY = [f"{stage}_updates=3" for stage in ("localiser", "encoder", "world")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("episodes")
    for _ in range(2):
        collect(folder, "xarm-reach", episodes=2)
    return folder


@pytest.fixture(autouse=True)
def _quick_probe(monkeypatch):
    monkeypatch.setattr(preparing, "PROBE_UPDATES", 200)


def rewritten(data, folder, change):
    shutil.copytree(data, folder)
    for number, path in enumerate(episode_files(folder)):
        np.savez(path, **change(number, dict(np.load(path))))
    return folder


def test_collecting_again_adds_new_episodes(data):
    assert len({path.read_bytes() for path in episode_files(data)}) == 4


def test_uneven_episodes_with_only_a_mark_make_a_model_that_runs(data, tmp_path):
    def shortened(number, arrays):
        steps = 50 - 16 * number
        ends = {"images": steps + 1, "robot_states": steps + 1, "actions": steps}
        return {name: arrays[name][:end] for name, end in ends.items()} | {"success": number < 2}

    train(
        data=rewritten(data, tmp_path / "data", shortened), out=tmp_path / "model", overrides=[*TINY, "tabletop=false"]
    )
    result = evaluate("xarm-reach", model=tmp_path / "model", method="warm", episodes=1, backend="torch")
    assert (result.episodes[0].steps, result.swaps) == (50, 1)
    corrected = evaluate("xarm-reach", model=tmp_path / "model", method="live", episodes=1, backend="torch")
    assert (result.episodes[0].view_states, list(corrected.episodes[0].view_states)) == (None, ["home"])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"success": False}, "No episode ends in success"), ({"actions": np.zeros((50, 2))}, "moves")],
)
def test_useless_episodes_are_refused_before_training(change, message, data, tmp_path):
    with pytest.raises(ConfigError, match=message):
        train(data=rewritten(data, tmp_path / "data", lambda _, arrays: arrays | change), out=tmp_path / "model")


def test_preparing_keeps_the_weights_and_learns_to_read_the_robot(data, tmp_path):
    plain = shipped_models()["xarm-reach"].parent / "plain/xarm-reach"
    prepare(plain, data, tmp_path, overrides=TINY[:1])
    model = load_model(tmp_path)
    assert model.base_hash() == load_model(plain).base_hash()
    assert 0 < model.preparation.usual_losses[1] < 0.2
    assert Corrector(tmp_path / "reference").correct(np.load(episode_files(data)[0])["images"][0]).state == "home"
    with pytest.raises(ConfigError, match="--overwrite"):
        prepare(plain, data, tmp_path)
