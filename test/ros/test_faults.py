"""The short forms of `bench faults` and `bench soak`. The watchdog is slack, as a busy machine must not trip it."""

import json

import pytest

import harness  # noqa: F401
from movie_lab.benchmark.faults import SHORT
from sim_bridge.standin.rehearsal import standin_cell
from support import run_command

pytestmark = pytest.mark.slow


def test_one_fault_of_each_kind_is_survived(tmp_path):
    cell, out = tmp_path / "cell.yaml", tmp_path / "faults.json"
    cell.write_text(standin_cell("xarm").read_text() + "safety:\n  timeout_s: 1.5\n")
    done = run_command("bench", "faults", "--short", "--out", out, f"cell:={cell}", "backend:=torch")
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(out.read_text())["faults"]
    assert set(found) == set(SHORT)
    assert [(found[name]["health"], found[name]["robot"]) for name in SHORT[:2]] == [("down", "fault")] * 2


def test_a_soak_follows_swaps_memory_and_latency():
    done = run_command("bench", "soak", "--minutes=0.1", "backend:=torch")
    assert done.returncode == 0, done.stderr
    first, *_, last = map(json.loads, done.stdout.splitlines())
    assert last["swaps"] > first["swaps"]
    assert min(*last["memory_mb"].values(), last["step_p99_ms"]) > 0
