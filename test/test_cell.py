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


@pytest.mark.parametrize("example", [ARM, HAND, EXAMPLES / "cells/ur5e.yaml"])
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
        ("[0.2, -0.3, 0.05]", "[-200, -300, -50]", "arm.low_m.0: must be in metres.*millimetres"),
        ("[0.6, 0.3, 0.3]", "[60, 30, 30]", "arm.high_m.0: must be in metres"),
        ("# reach_m: 0.7", "reach_m: 700", "arm.reach_m: must be in metres"),
        ("# tool_m: [0, 0, 0.172]", "tool_m: [0, 0, 172]", "arm.tool_m.2: must be in metres"),
        ("# slow_m_s: 0.08", "slow_m_s: 80", "arm.slow_m_s"),
        ("# timeout_s: 0.17", "timeout_s: on", "safety.timeout_s must be a number"),
        ("# speed_m_s: 0.1", "speed_m_s: yes", "arm.speed_m_s must be a number"),
        ("[0.2, -0.3, 0.05]", "[0.2, -0.3, off]", "arm.low_m must be a number"),
        ("format_version: 1", "format_version: true", "format_version"),
        ("# crop: {left_px: 80, top_px: 0", "crop: {left_px: 80, top_px: 060", "reads 060 on line 9 as 48"),
        ("# skip_frames: 15", "skip_frames: 1:30", "reads 1:30 on line 10 as 90"),
        ("# skip_frames: 15", "skip_frames: 2026-13-45", "line 10 cannot be read"),
        ("# skip_frames: 15", "[a]: 1", "line 10 must be a plain word"),
        ("# make: xarm7", "make: panda", "arm.make.*xarm7"),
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
    ("key", "fields", "words"),
    [
        ("thj1", "name: rh_THJ2, low: -0.6, high: 0.6", "Did you mean THJ1?"),
        ("rh_THJ2", "name: thumb, low: -0.6, high: 0.6", "Did you mean THJ1?"),
        ("THJ5", "name: rh_THJ5, low: -0.6, high: 0.6", "Did you mean THJ4?"),
        ("THJ2", "name: rh_THJ3, low: -12, high: 12", "Is it in degrees"),
        ("THJ1", "name: rh_THJ2, low: -0.6, high: 0.6, home: 20", "Is it in degrees"),
        ("THJ1", "name: rh_THJ2, low: -0.6, high: 0.6, sign: yes", "THJ1.sign"),
    ],
)
def test_a_mistake_in_a_joint_is_named(key, fields, words, tmp_path):
    with pytest.raises(ConfigError, match=words):
        read_cell(edited(tmp_path, "# map:", f"map: {{{key}: {{topic: /hand, {fields}}}}}", HAND))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("reliable: true", "reliable: yes"),
        ("# gripper: false", "gripper: off"),
        ("# speed_m_s: 0.1", "speed_m_s: 1e-1"),
        ("# speed_m_s: 0.1", "speed_m_s: '0.1'"),
        ("# acceleration_m_s2: 1.0", "acceleration_m_s2: 01"),
    ],
)
def test_other_spellings_of_a_right_value_load(old, new, tmp_path):
    assert read_cell(edited(tmp_path, old, new)) == read_cell(ARM)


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
