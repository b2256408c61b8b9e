"""`robot.launch.py`'s real processes. Most timeouts are long here, because a busy machine must not trip them."""

import subprocess
import time
from contextlib import closing
from dataclasses import replace

import cv2
import httpx
import numpy as np
import psutil
import pytest

from harness import Cell, messages
from movie_ros import graph
from movie_ros.core.domains import Domain
from movie_ros.core.errors import RobotError
from movie_ros.core.reports import CameraReport, StatusReport
from movie_ros.recording.episodes import describe, read_episodes
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.standin.rehearsal import Operator, rehearsing, standin_cell
from support import command, run_command

from geometry_msgs.msg import TwistStamped  # isort: skip
from rclpy.qos import QoSProfile, ReliabilityPolicy  # isort: skip
from sensor_msgs.msg import CompressedImage, Joy  # isort: skip
from trajectory_msgs.msg import JointTrajectory  # isort: skip


def patient_cell(task, folder, more=""):
    path = folder / "cell.yaml"
    path.write_text(standin_cell(task).read_text() + "safety:\n  timeout_s: 2\n" + more)
    return {"task": task, "cell": str(path), "port": 0, "backend": "torch"}


@pytest.mark.slow
def test_an_arm_does_jobs_only_when_enabled_stops_on_faults_and_slows_after_a_knock(tmp_path):
    arguments = patient_cell("xarm-reach", tmp_path, "  when_view_shifted: slow\n") | {"step_limit": 60}
    with rehearsing(arguments, DEMO_KNOCK) as operator:
        twists, observer = [], operator.observer
        observer.node.create_subscription(TwistStamped, "/servo_server/delta_twist_cmds", twists.append, 10)
        operator.call("policy/start")
        operator.wait(lambda: (camera := observer.board.latest(CameraReport)) and camera.frames > 20, "frames")
        assert twists == []
        assert any(operator.run_job() for _ in range(4))
        assert {twist.header.frame_id for twist in twists} == {"link_base"}

        rival = observer.node.create_publisher(messages.POLICY_ACTION.message_type, messages.POLICY_ACTION.name, 1)
        operator.wait(lambda: operator.robot.fault, "a fault")
        operator.call("robot/clear_fault")
        with pytest.raises(RobotError, match="2 nodes publish policy/action"):
            operator.call("robot/enable")
        observer.node.destroy_publisher(rival)

        assert "camera" in operator.stop_time_s("freeze_camera")[1]
        health = httpx.get(observer.board.latest(StatusReport).url + "/health", trust_env=False, timeout=60)
        assert (health.status_code, "has a fault" in health.text) == (503, True)
        assert twists[-1].twist.linear.x == twists[-1].twist.linear.y == 0

        operator.call("standin/knock")
        operator.wait(lambda: operator.robot.caution == "slow", "the arm to slow down")


@pytest.mark.slow
def test_the_watchdog_that_ships_stops_the_arm_sooner_than_a_patient_one_could():
    """A busy machine can delay a stop, and never hasten one. So the best of a few stands for the setting."""
    with rehearsing({"task": "xarm-reach", "method": "none", "port": 0, "backend": "torch"}) as operator:
        stops = [operator.stop_time_s("unplug_camera") for _ in range(5)]
    assert min(time_s for time_s, reason in stops if time_s > 0 and "camera" in reason) < 0.5


@pytest.mark.slow
def test_a_hand_gets_shadows_joints_and_holds_when_the_state_is_lost(tmp_path):
    arguments = patient_cell("adroit-door", tmp_path) | {"method": "none"}
    cell = tmp_path / "cell.yaml"
    cell.write_text(cell.read_text().replace("lag_s: 0 ", "lag_s: 0.02 "))  # the default
    with rehearsing(arguments) as operator:
        sent = []
        operator.observer.node.create_subscription(
            JointTrajectory, "/rh_trajectory_controller/joint_trajectory", sent.append, 10
        )
        assert "state" in operator.stop_time_s("lose_state")[1]
        operator.pause(0.5)
    assert len(sent[-1].joint_names) == 22
    assert all(name.startswith("rh_") for name in sent[-1].joint_names)
    assert sent[-1].points[-1].time_from_start.nanosec > 0
    assert sent[-1].points[-1].positions == sent[-2].points[-1].positions != sent[0].points[-1].positions


def test_the_camera_node_explains_silence_and_bad_pictures_and_stays_up(tmp_path):
    source = "/webcam/compressed"
    arguments = patient_cell("xarm-reach", tmp_path) | {"camera_source": source, "domain": "private"}
    built = graph.build("robot.launch.py", arguments)
    built = replace(built, nodes=[node for node in built.nodes if node.name == "camera"])
    with closing(Observer(built)) as observer, Runner(built) as runner:
        cell, rng = Cell(built, runner, observer), np.random.default_rng(0)
        frames = cell.record(messages.CAMERA_IMAGE)

        def problem(words, send=lambda: None):
            cell.until(lambda: send() or words in (cell.report(CameraReport).problem or ""))

        problem("Nothing publishes /webcam/compressed")
        hasty = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        publisher = observer.node.create_publisher(CompressedImage, source, hasty)
        problem("best effort")
        publisher = observer.node.create_publisher(CompressedImage, source, 1)
        problem("sends nothing")

        def send(cut=None):
            blue = np.uint8([200, 20, 20]) + rng.integers(30, size=(90, 160, 3), dtype=np.uint8)
            blue[30:60, 65:95] = 255  # or it would be dropped as blank
            content = cv2.imencode(".jpg", blue)[1].tobytes()[:cut]
            publisher.publish(CompressedImage(format="rgb8; jpeg compressed bgr8", data=messages.octets(content)))
            time.sleep(0.03)

        problem("/webcam/compressed: The compressed picture is not a whole", lambda: send(cut=900))
        cell.until(lambda: send() or len(frames) > 3)
        assert cell.report(CameraReport, lambda report: report.frames).repaired_stamps > 0
    assert np.median(messages.frame_of(frames[-1], (84, 84, 3)), (0, 1)) == pytest.approx([35, 35, 215], abs=5)
    assert not runner.failures


@pytest.mark.slow
def test_doctor_says_what_is_missing(monkeypatch):
    domain = Domain("private")
    for name, value in domain.environment.items():
        monkeypatch.setenv(name, value)
    done = run_command("doctor", "--task=xarm-reach", f"--cell={standin_cell('xarm')}", "--patience-s=8")
    lines = {line[6:].partition(":")[0]: line for line in done.stdout.splitlines()}
    assert (done.returncode, list(lines)[:8]) == (
        1,
        ["ROS", "rendering", "GPU", "model", "cell", "camera", "robot", "rates"],
    )
    assert [lines[name][:4] for name in ("ROS", "cell", "camera", "robot")] == ["ok  ", "ok  ", "FAIL", "FAIL"]
    assert "Start its driver" in lines["robot"]
    assert "Nothing publishes /xarm/joint_states" in lines["/xarm/joint_states"]
    assert [lines[f"/servo_server/delta_{kind}_cmds"][:4] for kind in ("twist", "joint")] == ["FAIL", "ok  "]


def test_a_rehearsal_never_takes_a_cell_that_reaches_hardware(tmp_path):
    cell = tmp_path / "cell.yaml"
    cell.write_text(standin_cell("xarm").read_text().replace("driver: servo", "driver: sdk\n  ip: 127.0.0.1"))
    done = run_command("rehearse", f"cell:={cell}", "port:=0")
    assert (done.returncode, "would reach a real arm" in done.stderr) == (2, True)


def test_collect_needs_no_model_and_its_marked_episodes_survive_a_kill(tmp_path):
    arguments, out = patient_cell("xarm-reach", tmp_path), tmp_path / "episodes"
    built = graph.build("robot.launch.py", arguments | {"domain": "private"})
    standin = graph.NodeSpec("standin", "", "sim_bridge.standin", {"cell": arguments["cell"]}, required=True)
    built = replace(built, nodes=[standin])
    line = command("collect", "--cell", arguments["cell"], "--axes=xy", "--out", out)
    with closing(Observer(built)) as observer, Runner(built) as runner, subprocess.Popen(line) as collect:
        try:
            operator, pad = Operator(built, runner, observer), observer.node.create_publisher(Joy, "collect/joy", 1)
            axes, buttons = [0.0, 0.0], [0] * 6
            observer.node.create_timer(0.02, lambda: pad.publish(Joy(axes=axes, buttons=buttons)))
            operator.wait(lambda: observer.node.count_subscribers("episode") == 2, "the recorder")
            operator.enable()
            axes[1] = 0.3
            operator.pause(0.5)
            assert operator.robot.command == [0, 0, 0]  # the dead man's button is not held
            axes[1], buttons[4] = 0.0, 1
            operator.pause(0.5)
            axes[1] = 0.3
            for ending in ("discard", "success"):
                operator.call("collect/start")
                operator.pause(1)
                operator.call(f"collect/{ending}")
            frames = observer.board.latest(CameraReport).frames
            operator.wait(lambda: observer.board.latest(CameraReport).frames > frames + 40, "a chunk to be written")
            next(one for one in psutil.Process(collect.pid).children() if "recorder" in one.cmdline()[2]).kill()
        finally:
            collect.terminate()
    description = describe(out)
    (episode,) = read_episodes(out, description.observation, description.action, marked=True)
    assert episode.success[-1]
    assert episode.robot_states[-1, 0] > episode.robot_states[0, 0]
    assert np.median(episode.actions, 0) == pytest.approx([0.3, 0], abs=0.03)  # as measured, not as commanded
