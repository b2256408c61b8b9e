"""The package as users install it, run from outside the checkout. Its dependencies are this environment's."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import imageio.v3 as imageio
import pytest

import harness  # noqa: F401
from sim_bridge.shifts import DEMO_KNOCK
from support import assert_refused

ROOT = Path(__file__).parents[1]
WHERE = """
import json
from movie_ros.api.app import PAGE
from movie_ros.model.catalog import shipped_models
print(json.dumps([str(PAGE), *map(str, shipped_models().values())]))
"""


def shell(line, folder):
    done = subprocess.run(["bash", "-ec", line], cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("install", "activate"),
    [
        ("python -m pip wheel -q --no-deps ./src/movie_ros; python -m pip install -q --no-deps -I *.whl", "true"),
        ("python -m colcon build", "source install/setup.bash"),
    ],
    ids=["wheel", "colcon"],
)
@pytest.mark.slow
def test_the_demo_runs_from_an_installation(install, activate, tmp_path):
    junk = shutil.ignore_patterns(".*", "out", "build", "results", "test", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, tmp_path / "src/movie_ros", ignore=junk)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (packages,) = (tmp_path / "venv").glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    (tmp_path / "venv/COLCON_IGNORE").touch()
    shell(f"source venv/bin/activate; {install}; rm -r src", tmp_path)

    def run(line):
        return shell(f"source venv/bin/activate; {activate}; {line}", tmp_path)

    page, *models = map(Path, json.loads(run(f"python -c '{WHERE}'")))
    assert all(tmp_path in path.parents for path in (page, *models, Path(run("command -v movie-ros"))))
    assert sorted(os.listdir(page)) == sorted(os.listdir(ROOT / "movie_ros/api/page"))
    assert len(models) == len(list(ROOT.glob("models/*/model.json")))
    assert sum((model / "reference/workcell.npz").exists() for model in models) == 5
    assert len(list(models[0].parents[1].glob("launch/*.launch.py"))) == len(list(ROOT.glob("launch/*.py")))

    printed = run("movie-ros demo --episodes 1 --port 0 --out demo")
    assert (printed.count("% success"), "/adaptation/status" in printed) == (3, True)
    result = json.loads((tmp_path / "demo/result.json").read_text())
    assert [one["shift"] for one in result["episodes"]] == ["none", DEMO_KNOCK, DEMO_KNOCK, DEMO_KNOCK]
    assert (result["episodes"][1]["adaptation_state"], result["episodes"][1]["success"]) == ("frozen", False)
    assert result["swaps"] > 0
    assert imageio.imread(tmp_path / "demo/demo.mp4", index=20, plugin="FFMPEG").shape == (336, 768, 3)


@pytest.mark.parametrize(
    ("missing", "line", "extra"),
    [
        ("rclpy", "demo", "[ros]"),
        ("mujoco", "demo", "[sim]"),
        ("mujoco", "eval --task xarm-push", "[sim]"),
        ("mujoco", "bench faults", "[sim]"),
        ("matplotlib", "train --task xarm-push --out model", "[train]"),
        ("onnxruntime", "export --task xarm-push --out files", "[cpu]"),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(missing, line, extra, tmp_path):
    program = f"import sys; sys.modules[{missing!r}] = None; from movie_ros.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program, *line.split()], cwd=tmp_path, capture_output=True, text=True)
    assert_refused(done, extra)
