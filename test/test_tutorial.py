"""The manual's commands and programs, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import harness  # noqa: F401
import sim_bridge

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text())


@pytest.fixture
def checkout(tmp_path):
    for name in ("examples", "models"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def run(program, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(program, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_tutorial_breaks_a_policy_with_a_knock_and_brings_it_back(checkout):
    run(["bash", "-ec", "\n".join(blocks("tutorial.md", "bash"))], checkout)
    home, knocked, corrected, launched = (
        sim_bridge.RunResult.load(checkout / f"out/tutorial/{name}.json")
        for name in ("home", "knocked", "corrected", "launched")
    )
    assert home.score >= 0.7
    assert knocked.score <= 0.3
    assert corrected.score >= 0.7
    assert (launched.complete, launched.episodes[-1].adaptation_state) == (True, "recovered")


def test_the_python_pages_loop_adapts_and_acts(checkout):
    printed = run([sys.executable, "-c", "\n".join(blocks("python.md", "python"))], checkout)
    assert printed.split() == ["1.0", "waiting", "1"]
