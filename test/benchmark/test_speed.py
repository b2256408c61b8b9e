import json

import pytest

from movie_lab.benchmark.checks import PASSED, run_checks
from movie_lab.benchmark.compute import speedups
from movie_ros.model.weights import EyesCache
from support import run_command


@pytest.mark.slow
def test_the_command_checks_and_times_everything(tmp_path):
    arguments = "bench", "speed", "--task=xarm-reach", "--steps=1", "--rounds=1", f"--out={tmp_path}/speed.json"
    # Its learner runs at idle priority. Linux shares the CPU between sessions, so other tests cannot starve it.
    done = run_command(*arguments, start_new_session=True)
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "speed.json").read_text())
    assert set(figures["checks"].values()) == {PASSED}
    assert set(figures["speedup"]) == {"plan_cpu_fp32", "plan_cpu_best", "adapt_cpu", "plan_gpu", "adapt_gpu"}
    assert (figures["speedup"]["plan_gpu"] is None) == (figures["device"] == "cpu")
    assert 24.5 < figures["machine"]["cpu"]["plan_gflop"] < 26
    assert figures["nodes"]["xarm-reach"]["frames"] == 51
    assert figures["nodes"]["xarm-reach"]["policy_memory_mb"] > 50
    corrector = figures["corrector"]
    assert corrector["640x480"]["turned"]["corrector"]["error_p95_px"] < 1
    assert corrector["node"]["returned"] > 0
    assert corrector["reference"]["10 min"]["memory_mb"] < 1.2 * corrector["reference"]["1 min"]["memory_mb"]


def test_a_swap_that_rebinds_the_weights_fails_the_check(push_model, monkeypatch):
    def rebound(eyes_cache, packet):
        eyes = eyes_cache.eyes(packet.header.stn_layout)
        eyes.load_state_dict(packet.tensors, assign=True)
        return eyes

    monkeypatch.setattr(EyesCache, "filled", rebound)
    assert "from that of eager torch" in run_checks(push_model, "cpu")["planning and a swap"]


def test_only_exact_planners_count_as_fp32():
    def table(**times_ms):
        return {"cpu": {name.replace("_", " "): {"p50_ms": time_ms} for name, time_ms in times_ms.items()}}

    found = speedups(table(baseline=120, torch=150, onnx=80, onnx_int8=30), table(baseline=90, ours=45, other=1))
    assert list(found.values()) == [1.5, 4, 2, None, None]
