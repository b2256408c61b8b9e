import json
import os
import shutil
import subprocess
import sys

import imageio.v3 as imageio
import pytest

import movie_ros
import sim_bridge
from movie_ros.model.catalog import shipped_models
from sim_bridge.shifts import DEMO_KNOCK
from support import assert_refused, run_command

REACH = ["eval", "--task", "xarm-reach"]


def test_list_names_everything():
    names = json.loads(run_command("list", "--json").stdout)
    assert set(names["tasks"]) >= set(names["models"]) >= {"xarm-reach", "xarm-push", "adroit-door"}
    assert {"xarm-peg-in-box", "xarm-hammer", "adroit-hammer", "adroit-pen"} <= set(names["tasks"])
    assert {"none", "novel", "moving", "shaking", "fov"} <= set(names["shifts"])
    assert set(names["methods"]) == {"none", "dm", "idm", "movie", "warm", "live"}


@pytest.mark.slow
def test_eval_gives_the_same_result_twice(tmp_path):
    results = []
    for name, extra in (("first.json", []), ("second.json", ["--video", tmp_path / "run.mp4"])):
        done = run_command(*REACH, "--episodes", 2, "--shift-at", f"1:{DEMO_KNOCK}", "--out", tmp_path / name, *extra)
        assert done.returncode == 0, done.stderr
        results.append(json.loads((tmp_path / name).read_text()))
    assert all(result.pop("adapt_cpu_s") > 0 for result in results)
    assert results[0] == results[1]
    assert results[0]["updates"] > 0
    assert results[0]["score"] == sum(episode["success"] for episode in results[0]["episodes"]) / 2
    assert {"format_version", "task", "shift", "method", "seed", "swaps", "settings", "model_hash"} <= set(results[0])
    assert {"return", "success", "success_any"} <= set(results[0]["episodes"][0])
    assert len(imageio.imread(tmp_path / "run.mp4", plugin="FFMPEG")) == 100


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["eval", "--task", "xarm-lift"], ["xarm-reach, xarm-push"]),
        ([*REACH, "--shift", "wobble"], ["novel, moving", "pose:"]),
        ([*REACH, "--set", "rate=3"], ["warp_rate", "planner.horizon"]),
        ([*REACH, "--model", shipped_models()["xarm-push"]], ["model.json: task is 'xarm-push'"]),
        ([*REACH, "--video", "run.avi"], [".mp4"]),
        ([*REACH, "--method", "nowhere:Mine"], ["PYTHONPATH"]),
        (["train", "--task", "xarm-reach", "--out", shipped_models()["xarm-reach"]], ["--overwrite"]),
        (["train", "--task", "adroit-door"], ["--teacher"]),
        (["train", "--task", "xarm-reach", "--size", "published"], ["no --size", "tdmpc, modem, tdmpc2"]),
        (["launch", "simm.launch.py"], ["sim.launch.py, novel_view.launch.py"]),
        (["launch", "sim.launch.py", "task=xarm-push"], ["name:=value"]),
    ],
)
def test_bad_input_names_the_cause_without_a_traceback(arguments, words):
    assert_refused(run_command(*arguments), *words)


def test_a_model_for_another_robot_names_the_field(tmp_path):
    path = shutil.copytree(shipped_models()["xarm-reach"], tmp_path / "model") / "model.json"
    path.write_text(path.read_text().replace('"period_s": 0.04', '"period_s": 0.02'))
    with pytest.raises(movie_ros.ModelError, match=r"model\.json: action\.period_s is 0\.02"):
        sim_bridge.evaluate("xarm-reach", model=path.parent)


def test_the_example_method_and_shift_load_by_name(examples):
    common = {"episodes": 2, "shift_at": ["1:pad:Creep"], "backend": "torch"}
    result = sim_bridge.evaluate("xarm-reach", method="pad:Pad", settings={"pretrain_steps": 50, "batch": 2}, **common)
    assert (result.updates, result.settings["pretrain_steps"]) == (100, 50)
    assert result.swaps == 48  # of the second episode's 50, the last two are still on their way
    assert [episode.view_shifted for episode in result.episodes] == [False, True]


@pytest.mark.parametrize("package", [movie_ros, sim_bridge])
def test_every_public_name_resolves(package):
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


@pytest.mark.parametrize("backend", ["", "osmesa"])
@pytest.mark.parametrize("order", ["import torch; env.frame()", "env.frame(); import torch"])
def test_rendering_needs_no_display_and_bears_torch(backend, order):
    code = f"from sim_bridge.tasks import make_env; env = make_env('xarm-reach'); {order}"
    code += "; print(env.frame().max()); env.close()"
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "PYOPENGL_PLATFORM")}
    brightest = subprocess.check_output([sys.executable, "-c", code], env=environment | {"MUJOCO_GL": backend})
    assert int(brightest) > 200


def test_triton_is_loaded_before_mesa(tmp_path):
    """The real one, which only torch's CUDA builds bring, crashes if Mesa's LLVM is there already."""
    (tmp_path / "triton.py").write_text("print('libLLVM' in open('/proc/self/maps').read())")
    code = "from sim_bridge.tasks import make_env; env = make_env('xarm-reach'); env.frame(); import triton"
    environment = {name: value for name, value in os.environ.items() if name != "PYOPENGL_PLATFORM"}
    after_mesa = subprocess.check_output(
        [sys.executable, "-c", code], env=environment | {"MUJOCO_GL": "osmesa"}, cwd=tmp_path, text=True
    )
    assert after_mesa == "False\n"
