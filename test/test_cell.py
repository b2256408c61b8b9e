import re

import pytest

from movie_ros import ConfigError, graph
from movie_ros.cell import read_cell
from support import EXAMPLES

ARM, HAND = EXAMPLES / "cells/realsense_xarm7.yaml", EXAMPLES / "cells/webcam_hand.yaml"


def edited(tmp_path, old, new, example=ARM):
    assert old in example.read_text()
    (tmp_path / "cell.yaml").write_text(example.read_text().replace(old, new, 1))
    return tmp_path / "cell.yaml"


@pytest.mark.parametrize("example", [ARM, HAND])
def test_the_examples_commented_defaults_are_the_real_ones(example, tmp_path):
    (tmp_path / "all.yaml").write_text(re.sub(r"# (?!crop|map)(\w+: )", r"\1", example.read_text()))
    assert read_cell(tmp_path / "all.yaml") == read_cell(example)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_reads_the_same(encoding, tmp_path):
    (tmp_path / "cell.yaml").write_bytes(ARM.read_text().replace("\n", "\r\n").encode(encoding))
    assert read_cell(tmp_path / "cell.yaml") == read_cell(ARM)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("# speed_m_s", "sped_m_s", "Did you mean 'speed_m_s'"),
        ("safety:", "saftey:", "Did you mean 'safety'"),
        ("# reach_m: 0.7", "home_m: [0.3, 0, 0.1]", "'home_m' is given again on line 21"),
        ("# speed_m_s: 0.1", "speed_m_s: 100", "arm.speed_m_s.*100"),
        ("# speed_m_s: 0.1", "speed_m_s: 0,1", "arm.speed_m_s.*'0,1'"),
        ("# speed_m_s: 0.1", "speed_m_s: .nan", "arm.speed_m_s"),
        ("[0.25, 0.0, 0.1]", "[250, 0, 100]", "home_m must lie between"),
        ("driver: servo", "driver: sdk", "needs the controller's ip"),
        ("  driver", "\tdriver", r"\\t.*line 16"),
        ("format_version: 1", "format_version: 2", "format_version"),
        ("/camera/camera/color/image_raw", "gone.mp4", r"gone\.mp4 is no file"),
        ("driver: servo", "driver: !!python/name:os.getcwd", "constructor"),
    ],
)
def test_a_mistake_is_named(old, new, words, tmp_path):
    with pytest.raises(ConfigError, match=words):
        read_cell(edited(tmp_path, old, new))


@pytest.mark.parametrize(
    ("task", "cell", "words"),
    [
        ("adroit-door", ARM, "ARTz.*`joints` section"),
        ("adroit-door", HAND, "moves ARTz, ARRx, ARRy, ARRz. Add each"),
        ("xarm-reach", HAND, "commands velocities"),
        ("xarm-reach", "", "cell:=my_cell.yaml"),
    ],
)
def test_a_model_for_another_robot_is_refused_before_anything_starts(task, cell, words):
    with pytest.raises(ConfigError, match=words):
        graph.build("robot.launch.py", {"task": task, "cell": str(cell), "port": 0})


def test_a_robot_launch_has_five_nodes_in_the_shells_domain():
    built = graph.build("robot.launch.py", {"cell": str(ARM), "port": 0, "camera_source": "1", "dry_run": "true"})
    nodes = {node.name: node.parameters for node in built.nodes}
    assert (set(nodes), built.environment) == ({"camera", "robot", "policy", "adaptation", "status"}, {})
    assert (nodes["camera"]["camera_source"], nodes["robot"]["dry_run"]) == ("1", True)
