"""The second promise: what users stored still opens, whole. All in files/ was written by 6db9132, and never changes."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from movie_ros import ConfigError, Controller, load_model
from movie_ros.api.history import Event
from movie_ros.cell import read_cell
from movie_ros.control.export import export
from movie_ros.core.formats import Format
from movie_ros.core.reports import REPORT
from movie_ros.recording.episodes import describe, read_episodes
from movie_ros.recording.results import RunResult
from sim_bridge import evaluate
from support import EXAMPLES

FILES = Path(__file__).with_name("files")
ARRAYS = dict(np.load(FILES / "episodes/000000.npz"))
ACTIONS = json.loads((FILES / "actions.json").read_text())  # the first of each model, for the episode's first frame


def first_action(model, adaptation=None):
    controller = Controller(model, device="cpu", backend="torch")
    if adaptation:
        controller.swap(adaptation.read_bytes())
    return controller.act(0, ARRAYS["images"][0], ARRAYS["robot_states"][0])


def assert_holds(read, written):
    """A later release may add fields."""
    if not isinstance(written, dict):
        assert read == written
        return
    for key, value in written.items():
        assert_holds(read[key], value)


def test_a_model_acts_as_it_did():
    assert first_action(load_model(FILES / "model")) == pytest.approx(ACTIONS["model"], abs=1e-3)


def test_a_saved_adaptation_acts_as_it_did_on_its_shipped_model(reach_model):
    assert first_action(reach_model) == pytest.approx(ACTIONS["xarm-reach"], abs=1e-3)
    assert first_action(reach_model, FILES / "adaptation.safetensors") == pytest.approx(ACTIONS["adaptation"], abs=1e-3)


@pytest.mark.parametrize("reference", [None, "none"], ids=["behind the corrector", "by itself"])
def test_a_saved_adaptation_is_resumed_and_needs_no_episode_to_recover(reference, tmp_path):
    run = RunResult.load(FILES / "live.json")
    memory = Path(shutil.copy(FILES / "adaptation.safetensors", tmp_path))
    resumed = evaluate(
        run.task, shift=run.shift, method="live", episodes=1, seed=run.seed, memory=memory, reference=reference
    )
    assert (run.episodes[0].success, resumed.episodes[0].success) == (False, True)


@pytest.mark.parametrize("folder", ["episodes", "bag"])
def test_a_recording_gives_its_episode(folder):
    description = describe(FILES / folder)
    (episode,) = read_episodes(FILES / folder, description.observation, description.action, marked=False)
    for name in ("images", "robot_states", "actions"):
        np.testing.assert_allclose(getattr(episode, name), ARRAYS[name], atol=1e-6)


@pytest.mark.parametrize("name", ["realsense_xarm7", "webcam_hand", "hand"])
def test_a_cell_file_keeps_each_value(name):
    path = FILES / f"{name}.yaml"
    assert_holds(read_cell(path).model_dump(mode="json"), yaml.safe_load(path.read_text()))


@pytest.mark.parametrize("name", ["live", "result"])
def test_a_result_keeps_each_value(name):
    written = json.loads((FILES / f"{name}.json").read_text())
    read = RunResult.load(FILES / f"{name}.json").model_dump(mode="json", by_alias=True)
    for read_episode, written_episode in zip(read.pop("episodes"), written.pop("episodes"), strict=True):
        assert_holds(read_episode, written_episode)
    assert_holds(read, written)


def test_a_seed_gives_the_episodes_that_it_gave():
    """Returns are compared loosely, since processors round differently."""
    run = RunResult.load(FILES / "result.json")
    again = evaluate(run.task, shift=run.shift, method=run.method, episodes=2, seed=run.seed, backend="torch")
    assert again.model_hash == run.model_hash
    for now, then in zip(again.episodes, run.episodes, strict=True):
        assert (now.success, now.total_reward) == (then.success, pytest.approx(then.total_reward, abs=5))


@pytest.mark.parametrize(("name", "read"), [("reports", REPORT.validate_json), ("events", Event.model_validate_json)])
def test_each_line_of_a_log_keeps_its_values(name, read):
    for line in (FILES / f"{name}.jsonl").read_text().splitlines():
        assert_holds(read(line).model_dump(mode="json"), json.loads(line))


def test_an_export_runs_and_a_new_one_can_take_its_place(tmp_path):
    export(load_model(FILES / "model"), None, tmp_path)
    exported_policy = runpy.run_path(str(EXAMPLES / "exported_policy.py"))["ExportedPolicy"]
    old, new = exported_policy(FILES / "export"), exported_policy(tmp_path)
    assert_holds(new.description, old.description)
    for frame in ARRAYS["images"]:
        state = ARRAYS["robot_states"][0]
        assert new.act(frame, state) == pytest.approx(old.act(frame, state), abs=1e-3)


def test_migrations_run_in_order_from_a_files_own_version_and_a_later_version_is_refused():
    third = Format((lambda old: {"speed_m_s": old["speed"]}, lambda old: {"speed_mm_s": 1000 * old["speed_m_s"]}))
    for version, fields in enumerate(({"speed": 2}, {"speed_m_s": 2}, {"speed_mm_s": 2000}), 1):
        assert third.migrated({"format_version": version, **fields}, "f") == {"format_version": 3, "speed_mm_s": 2000}
    for fields in ({"format_version": 4}, {"format_version": 0}, {"format_version": True}, {}, [1]):
        with pytest.raises(ConfigError, match=r"f: format_version is .*, and this release reads 1 to 3"):
            third.migrated(fields, "f")
