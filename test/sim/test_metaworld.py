"""Meta-World's scenes, their frozen clones, and the corrector before those."""

import hashlib
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from movie_lab.benchmark.black_box_peers import Unrepaired
from movie_lab.clones.convolutional import cloned, examples_of
from movie_lab.clones.exporting import export_policy
from movie_lab.teachers.collecting import teacher_policy
from movie_ros import Corrector
from movie_ros.model.catalog import shipped_clones
from movie_ros.recording.episodes import record
from movie_ros.recording.urdf import arm_of
from movie_ros.view.geometry import Lens
from movie_ros.view.reference import load_reference, save_reference
from movie_ros.view.spatial.pinhole import Camera
from movie_ros.view.spatial.surveying import arm_mask
from sim_bridge import evaluate
from sim_bridge.references import record_reference
from sim_bridge.shifts import SHIFTS, parse_shift
from sim_bridge.tasks import TASKS, is_installed, make_env
from support import assert_refused, run_command

METAWORLD = [task for task in TASKS if task.startswith("metaworld")]
pytestmark = pytest.mark.skipif(not is_installed(METAWORLD[0]), reason="needs the [metaworld] extra")
KNOCK = "pose:azimuth_deg=30,elevation_deg=8,roll_deg=100"


@pytest.fixture(scope="module")
def env():
    with closing(make_env("metaworld-pick-place")) as env:
        yield env


def test_each_task_ships_a_small_clone_and_the_results_are_of_those():
    assert sorted(shipped_clones()) == sorted(METAWORLD)
    for task, file in shipped_clones().items():
        columns = list(Path(__file__).parents[2].glob(f"results/metaworld/*/{task.removeprefix('metaworld-')}.json"))
        assert file.stat().st_size < 3e6
        assert {json.loads(one.read_text())["policy_sha256"] for one in columns} == {
            hashlib.sha256(file.read_bytes()).hexdigest()
        }


@pytest.mark.parametrize("task", METAWORLD)
def test_the_expert_solves_what_standing_still_does_not_and_a_seed_fixes_the_episode(task):
    with closing(make_env(task)) as env:
        first, other, again = (record(env, teacher_policy(task, env), seed) for seed in (1, 2, 1))
        assert (first.success[-1], first.terminal, other.success[-1]) == (True, True, True)
        assert np.array_equal(first.images, again.images)
        assert np.abs(first.images[0].astype(int) - other.images[0]).max() > 60
        assert first.robot_states[0] == pytest.approx(other.robot_states[0], abs=0.005)  # it tells nothing of the job
        env.reset(1)
        assert not any(env.step(None).success for _ in range(env.episode_steps))


def test_the_training_view_is_metaworlds_own_camera_upright(env):
    view = env.rig.training_view
    assert view.position_m == pytest.approx([0.75, 0.075, 0.7])
    assert view.rotation * [-1, -1, 1] == pytest.approx(env.model.camera("corner4").mat0.reshape(3, 3), abs=1e-6)


def test_every_shift_changes_the_picture(env):
    frames = {}
    for shift in SHIFTS:
        env.shift = parse_shift(shift)
        env.reset(7)
        for _ in range(20):
            env.move_camera_on()
        frames[shift] = env.frame()
    assert [shift for shift, frame in frames.items() if np.array_equal(frame, frames["none"])] == ["none"]


def test_the_urdf_lies_on_the_arm_in_the_picture(env):
    env.shift = parse_shift("none")
    env.reset(0)
    for _ in range(8):
        env.step(np.array([1, -0.5, 0.5, 1], np.float32))
    camera = Camera(env.view.pose, Lens.of_fov((224, 224), env.fov_deg), (224, 224))
    ours = arm_mask(camera, arm_of(env.urdf(), Path("sawyer")).posed(env.joints()))
    red, green, _ = np.moveaxis(env.frame().astype(int), 2, 0)
    painted_red = red > 2.5 * green + 20
    assert (ours & painted_red).sum() > 0.97 * painted_red.sum() > 0.75 * ours.sum()


@pytest.mark.parametrize("task", METAWORLD)
def test_a_clone_needs_its_picture(task):
    assert evaluate(task, episodes=3, seed=100).score == 1
    assert evaluate(task, episodes=2, seed=100, settings={"eval.frozen_image": True}).score == 0


@pytest.mark.slow
def test_a_knocked_clone_works_again_behind_the_corrector(tmp_path):
    task = "metaworld-drawer-open"
    save_reference(record_reference(task, sensor="rgbd"), tmp_path / "home")
    options = "--shift", KNOCK, "--episodes", 3, "--seed", 100, "--out", tmp_path / "result.json"
    assert "success 0%" in run_command("eval", "--task", task, *options).stdout
    done = run_command(
        "eval", "--task", task, *options, "--reference", tmp_path / "home", "--video", tmp_path / "a.mp4"
    )
    assert "method none: success 100%" in done.stdout
    assert set(json.loads((tmp_path / "result.json").read_text())["episodes"][0]["view_states"]) == {"corrected"}


def test_a_clone_is_trained_into_a_file_that_eval_takes(tmp_path):
    task = "metaworld-button-press"
    export_policy(cloned(examples_of(task, 1, 0), 20, 0), 112, 4, tmp_path / "clone.onnx")
    result = evaluate(task, policy=tmp_path / "clone.onnx", episodes=1)
    assert (result.complete, result.settings["policy"]) == (True, "clone.onnx")


@pytest.mark.slow
def test_without_depth_a_tall_box_is_stood_up_by_what_the_footage_shows(tmp_path):
    task = "metaworld-button-press"
    save_reference(record_reference(task, sensor="urdf"), tmp_path / "home")
    home = load_reference(tmp_path / "home")
    with closing(make_env(task)) as env:
        env.reset(100)
        truth = env.frame()
        env.shift = parse_shift("novel")
        env.move_camera_on()
        shot = env.shot((224, 224), with_depth=False)

    def overlap(corrector):
        """Of the box's yellow face."""
        picture = corrector.correct(shot.picture, None, shot.joints).frame
        ours, true = (one[..., 1].astype(int) - one[..., 2] > 60 for one in (picture, truth))
        return (ours & true).sum() / (ours | true).sum()

    assert overlap(Corrector(home)) > 0.7 > 0.5 > overlap(Unrepaired(home, env))


def test_the_fast_recipe_names_the_way_that_works(tmp_path):
    assert_refused(run_command("train", "--task", METAWORLD[0], "--out", tmp_path / "model"), "collect", "--data")
