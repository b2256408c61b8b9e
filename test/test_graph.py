import runpy
import socket
import sys
from pathlib import Path

import pytest

from movie_ros import MovieRosError, graph
from movie_ros.api.port import read_token
from movie_ros.core.domains import PRIVATE_DOMAINS
from support import EXAMPLES

LAUNCH_FOLDER = Path(__file__).parents[1] / "launch"


def build(file="sim.launch.py", **raw):
    return graph.build(file, {"port": "0", **raw})


def parameters(built):
    return {node.name: node.parameters for node in built.nodes}


def test_every_launch_file_of_our_own_nodes_has_a_graph():
    assert {file.name for file in LAUNCH_FOLDER.glob("*.py")} == {*graph.LAUNCH_FILES, "xarm_servo.launch.py"}


def test_the_servo_launch_loads_the_vendors_nodes_but_for_its_gamepad(monkeypatch):
    pytest.importorskip("uf_ros_lib", reason="needs a workspace with xarm_ros2")
    from launch import LaunchContext
    from launch_ros.actions import ComposableNodeContainer

    loaded, context = [], LaunchContext()
    build_container = ComposableNodeContainer.__init__

    def note_nodes(container, **options):
        loaded.extend(node.node_name[0].text for node in options["composable_node_descriptions"])
        build_container(container, **options)

    monkeypatch.setattr(ComposableNodeContainer, "__init__", note_nodes)
    context.launch_configurations["robot_ip"] = "127.0.0.1"
    description = runpy.run_path(str(LAUNCH_FOLDER / "xarm_servo.launch.py"))["generate_launch_description"]()
    actions = [action for entity in description.entities for action in entity.visit(context) or []]  # none is started
    assert loaded == ["robot_state_publisher", "static_tf2_broadcaster", "servo_server"]
    robot = next(dict(one.launch_arguments) for one in actions if hasattr(one, "launch_arguments"))["robot_description"]
    assert ("UFRobotSystemHardware" in robot, ">dev<" in robot) == (True, True)


@pytest.mark.parametrize("name", graph.LAUNCH_FILES)
def test_launch_files_describe_their_arguments(name):
    pytest.importorskip("launch_ros")
    description = runpy.run_path(str(LAUNCH_FOLDER / name))["generate_launch_description"]()
    assert {one.name for one in description.get_launch_arguments()} == set(dict(graph.LAUNCH_FILES[name]))


@pytest.mark.parametrize(
    ("file", "shift"),
    [
        ("sim", "none"),
        ("novel_view", "novel"),
        ("moving_view", "moving"),
        ("shaking_view", "shaking"),
        ("novel_fov", "fov"),
    ],
)
def test_a_simulation_has_four_nodes_with_typed_parameters(file, shift):
    found = parameters(build(f"{file}.launch.py", episodes="3", seed=" 7", adapt="false"))
    assert set(found) == {"camera", "policy", "adaptation", "status"}
    assert (found["camera"]["shift"], found["camera"]["episodes"]) == (shift, 3)
    assert (found["policy"]["seed"], found["adaptation"]["enabled"]) == (7, False)


def test_a_simulation_avoids_the_shells_domain_and_other_simulations(monkeypatch):
    """Those that have ended give theirs back, so a program can start any number in turn."""
    running = build()
    held = running.environment["ROS_DOMAIN_ID"]
    shells = build().environment["ROS_DOMAIN_ID"]
    monkeypatch.setenv("ROS_DOMAIN_ID", shells)
    for _ in range(2 * len(PRIVATE_DOMAINS)):
        environment = build().environment
        assert environment["ROS_DOMAIN_ID"] not in (held, shells)
        assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


def test_the_adaptation_node_alone_joins_the_shells_domain():
    built = graph.build("adaptation.launch.py", {})
    assert (list(parameters(built)), built.environment) == (["adaptation"], {})


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"episode": "3"}, "Did you mean 'episodes'.*task, model, method"),
        ({"task": "xarm-psuh"}, "Did you mean 'xarm-push'"),
        ({"method": "magic"}, "none, dm, idm, movie, warm, live"),
        ({"clock": "wall"}, "realtime, lockstep"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"backend": "jax"}, "auto, torch, graph, onnx"),
        ({"episodes": "many"}, "episodes.*integer"),
        ({"port": "70000"}, "port.*65535"),
        ({"namespace": "cell 1"}, "letters, digits"),
        ({"domain": "mine"}, "private, inherit"),
        ({"settings": "bacth=4"}, "Did you mean 'batch'"),
        ({"method": "movie", "settings": "dynamics_rate=1e-6"}, "eval"),
        ({"model": "nowhere"}, r"nowhere/model\.json"),
        ({"out": str(LAUNCH_FOLDER)}, "is a folder"),
        ({"out": f"{sys.executable}/result.json"}, "Cannot write"),
    ],
)
def test_a_bad_argument_says_what_would_work(raw, message):
    with pytest.raises(MovieRosError, match=message):
        build(**raw)


def test_a_robots_nodes_respawn_and_only_a_first_refusal_ends_its_launch():
    nodes = build("robot.launch.py", task="xarm-reach", cell=str(EXAMPLES / "cells/realsense_xarm7.yaml")).nodes
    assert {node.name for node in nodes if node.respawn} == {"camera", "robot", "policy", "adaptation", "status"}
    for node in nodes:
        assert [node.ends_launch(-9), node.ends_launch(2), node.ends_launch(2, first_start=False)] == [0, 1, 0]
    assert [node.name for node in build(respawn=True).nodes if node.ends_launch(0)] == ["camera"]


def test_any_address_but_loopback_needs_a_sound_token(tmp_path):
    with pytest.raises(MovieRosError, match="needs a token"):
        build(host="0.0.0.0")
    file = tmp_path / "token"
    for content in (b"", b"short", b"two words of sufficient length", "0123456789abcdef".encode("utf-16")):
        file.write_bytes(content)
        with pytest.raises(MovieRosError, match="16 to 256"):
            build(token_file=str(file))
    file.write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    assert read_token("0.0.0.0", str(file)) == "0123456789abcdef"
    assert "0123456789abcdef" not in repr(build(token_file=str(file)))


def test_a_busy_port_is_found_before_anything_starts():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(MovieRosError, match="is busy"):
        build(port=taken.getsockname()[1])
