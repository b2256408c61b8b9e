"""All four nodes, end to end."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest

from harness import PATIENCE_S, messages, running
from movie_ros.core.reports import AdaptationReport, PolicyReport
from movie_ros.model.weights import Packet
from movie_ros.recording.episodes import read_episodes
from sim_bridge import evaluate
from sim_bridge.shifts import DEMO_KNOCK
from support import assert_refused, command, run_command


def test_lockstep_nodes_give_what_eval_gives_and_record_it(tmp_path, reach_model):
    out = tmp_path / "ré sult: 1e3.json"
    arguments = ["task:=xarm-reach", "method:=warm", "clock:=lockstep", "episodes:=3", "seed:=4", "backend:=torch"]
    arguments.append(f"record:={tmp_path / 'bag'}")
    done = run_command("launch", "novel_view.launch.py", *arguments, "device:=cpu", "port:=0", f"out:={out}")
    assert done.returncode == 0, done.stderr
    recorded = read_episodes(tmp_path / "bag", reach_model.config.observation, reach_model.config.action, marked=True)
    assert [(len(one.actions), one.success[-1]) for one in recorded] == [(50, True)] * 3
    found = json.loads(out.read_text())
    expected = evaluate("xarm-reach", shift="novel", method="warm", episodes=3, seed=4, backend="torch")
    assert [one["return"] for one in found["episodes"]] == pytest.approx(
        [one.total_reward for one in expected.episodes]
    )
    assert (found["model_hash"], found["swaps"], found["complete"]) == (expected.model_hash, 1, True)
    assert found["timing"]["unanswered_frames"] == 0


@pytest.mark.slow
def test_learned_weights_bring_the_arm_back_and_outlive_the_learner(tmp_path):
    memory = tmp_path / "memory.safetensors"
    with running(shift=DEMO_KNOCK, episodes=0, namespace="cell_1", memory=str(memory), reference="none") as cell:

        def successes():
            return [event.success for event in cell.observer.events if event.event == "end"]

        cell.report(AdaptationReport, lambda report: report.state == "recovered")
        cell.until(lambda: successes()[-2:] == [True, True])
        status = cell.get("/adaptation/status").json()
        assert (status["method"], status["view_shifted"], status["refused_weights"]) == ("live", True, 0)
        assert status["updates"] > 0
        assert status["applied_version"] > 1
        cell.until(lambda: memory.exists() and Packet.from_bytes(memory.read_bytes()).header.version > 1)

        cell.runner.process("adaptation").kill()
        # Not /health first: a busy machine degrades that too, before the learner is missed.
        cell.until(lambda: cell.get("/adaptation/status").json()["state"] == "offline")
        cell.until(lambda: cell.get("/health").json()["status"] == "degraded")
        count = len(successes())
        cell.until(lambda: any(successes()[count + 1 :]))

        # With no file to help, the new learner must start from the policy's weights, not undo them.
        memory.unlink()
        applied = cell.record(messages.POLICY_WEIGHTS)
        before = Packet.from_bytes(cell.until(lambda: applied)[0].data.tobytes())
        cell.restart("adaptation")
        after = Packet.from_bytes(cell.until(lambda: applied[1:])[0].data.tobytes())
        assert after.header.version == before.header.version + 1
        assert after.tensors["image_stn.start"].tolist() == before.tensors["image_stn.start"].tolist()
        assert not cell.runner.ended()


@pytest.mark.slow
def test_a_dmcontrol_task_runs_through_a_launch_file(tmp_path):
    arguments = ["task:=reacher-hard", "method:=warm", "clock:=lockstep", "episodes:=1", "port:=0"]
    done = run_command("launch", "shaking_view.launch.py", *arguments, f"out:={tmp_path / 'result.json'}")
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["metric"], result["episodes"][0]["steps"]) == ("return", 250)
    assert result["score"] > 800


def test_the_arm_stops_when_the_policy_stalls():
    with running(task="xarm-push", method="none", episodes=0) as cell:
        applied, actions = cell.record(messages.APPLIED_ACTION), cell.record(messages.POLICY_ACTION)
        cell.until(lambda: actions and applied and np.linalg.norm(applied[-1].axes) > 0.5)
        assert cell.until(lambda: cell.get("/health").status_code == 200)
        cell.runner.process("policy").send_signal(signal.SIGSTOP)
        try:
            cell.until(lambda: cell.get("/health").status_code == 503)
            cell.catch_up(applied)
            last_answer_ns = messages.stamp_ns(actions[-1])
            # In simulated time: 200 ms of holding, and 200 ms of braking from full speed.
            late = cell.until(lambda: [one for one in applied if messages.stamp_ns(one) > last_answer_ns + 400e6][5:])
            assert not np.any([one.axes for one in late])
        finally:
            cell.runner.process("policy").send_signal(signal.SIGCONT)
        count = cell.report(PolicyReport).actions
        cell.report(PolicyReport, lambda report: report.actions > count + 10)


@pytest.mark.slow
def test_ctrl_c_keeps_the_results_and_leaves_no_process(tmp_path):
    out = tmp_path / "result.json"
    arguments = ["task:=xarm-reach", "method:=movie", "settings:=batch=2", "episodes:=0", "port:=0", f"out:={out}"]
    with subprocess.Popen(
        command("launch", "sim.launch.py", *arguments), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as launch:
        deadline_s = time.monotonic() + PATIENCE_S
        while not out.exists() and time.monotonic() < deadline_s:
            time.sleep(0.1)
        children = psutil.Process(launch.pid).children()
        for _ in range(2):
            os.killpg(launch.pid, signal.SIGINT)
        _, log = launch.communicate(timeout=PATIENCE_S)
    assert (launch.returncode, len(children), "Traceback" in log) == (0, 4, False), log
    assert not any(child.is_running() for child in children)
    result = json.loads(out.read_text())
    assert result["episodes"][0]["steps"] == 50
    assert (result["complete"], result["settings"]["batch"]) == (False, 2)


def test_a_node_that_refuses_its_settings_ends_the_launch():
    assert_refused(run_command("launch", "sim.launch.py", "shift:=wobble", "port:=0"), "wobble", "novel, moving")


@pytest.mark.slow
def test_a_duty_cycle_holds_back_a_learner_that_would_never_rest():
    arguments = {"method": "movie", "settings": "batch=4,ramp_steps=0", "adapt_duty": 0.1, "adapt_device": "cpu"}
    with running(episodes=0, **arguments, device="cpu") as cell:
        first, started_s = cell.report(AdaptationReport, lambda report: report.updates > 2), time.monotonic()
        last = cell.report(AdaptationReport, lambda report: report.updates > first.updates + 8)
        assert last.cpu_s - first.cpu_s < 0.25 * (time.monotonic() - started_s)
        status = cell.get("/adaptation/status").json()
    in_use = [status[key] for key in ("device", "backend", "precision", "adapt_device", "policy_warning")]
    assert in_use == ["cpu", "torch", "fp32", "cpu", None]
