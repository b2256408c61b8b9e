"""Kinematics from a URDF, against MuJoCo's and the makers' own figures."""

from contextlib import closing
from pathlib import Path

import mujoco
import numpy as np
import pytest
from arms import arm, chain

from movie_ros import ConfigError, graph
from movie_ros.cell import read_cell
from movie_ros.robots import servo_rules
from movie_ros.robots.chain import chain_of, joint_rates
from movie_ros.view.spatial.pinhole import pose_of, rotation_of
from sim_bridge.standin.rehearsal import standin_cell
from sim_bridge.tasks.xarm.makes import MAKES
from sim_bridge.tasks.xarm.reach import Reach
from support import EXAMPLES


@pytest.mark.parametrize("make", MAKES)
def test_the_tools_pose_and_jacobian_are_mujocos(make):
    ours, joints = chain(make), len(MAKES[make].links)
    with closing(Reach(MAKES[make])) as env:
        for positions in np.random.default_rng(0).uniform(-2, 2, (10, joints)):
            env.data.qpos[:joints] = positions
            mujoco.mj_forward(env.model, env.data)
            site, theirs = env.data.site("tcp"), np.zeros((6, env.model.nv))
            mujoco.mj_jacSite(env.model, env.data, theirs[:3], theirs[3:], site.id)
            np.testing.assert_allclose(
                ours.tool_pose(positions), pose_of(site.xmat.reshape(3, 3), site.xpos), atol=1e-5
            )
            np.testing.assert_allclose(ours.jacobian(positions), theirs[:, :joints], atol=1e-5)


@pytest.mark.parametrize(("make", "flange_m"), [("ur5e", (0.8172, 0.2329, 0.0628)), ("fr3", (0.088, 0, 0.926))])
def test_zero_joints_put_the_flange_where_the_makers_dh_table_does(make, flange_m):
    bare = chain(make, tool_m=(0, 0, 0))
    assert bare.tool_pose(np.zeros(len(bare.joint_names)))[:3, 3] == pytest.approx(flange_m, abs=1e-4)


def test_five_joints_give_the_tools_velocity_in_full_and_of_its_turn_what_they_can():
    jacobian = chain("so101").jacobian(np.array(arm("so101")[2]))
    for twist in np.random.default_rng(0).normal(0, 0.1, (10, 6)):
        given = jacobian @ joint_rates(jacobian, twist)
        assert given[:3] == pytest.approx(twist[:3])
        assert given[3:] != pytest.approx(twist[3:], abs=1e-4)
    possible = jacobian @ np.array([0.1, 0.2, -0.1, 0.3, 0.2])
    assert jacobian @ joint_rates(jacobian, possible) == pytest.approx(possible, abs=2e-3)


@pytest.mark.parametrize(
    ("old", "new", "changes", "words"),
    [
        ("", "", {"tool_link": "tool"}, "no link 'tool', which arm.tool_link names. Did you mean 'tool0'"),
        ("", "", {"frame_id": "world"}, "no link 'world', which arm.frame_id names"),
        ("", "", {"frame_id": "left_finger"}, "tool0 is not carried by left_finger"),
        ("", "", {"tool_link": "upper_arm_link"}, "2 joints lie between"),
        (
            '<link name="forearm_link"',
            '<link name="other"',
            {},
            "elbow_joint names the link forearm_link, which is missing",
        ),
        ('"elbow_joint" type="revolute"', '"elbow_joint" type="floating"', {}, "elbow_joint is floating"),
        ('<child link="forearm_link" />', '<child link="forearm_link"/><mimic joint="a"/>', {}, "elbow_joint mimics"),
        ('<axis xyz="0 0 1"', '<axis xyz="0 0 0"', {}, "has no length"),
        (
            "<geometry>",
            '<geometry><mesh filename="package://gone/a.stl"/>',
            {},
            "mesh package://gone/a.stl is not found",
        ),
    ],
)
def test_an_unfit_urdf_is_refused_with_the_cause(old, new, changes, words):
    urdf, settings, _ = arm("ur5e")
    assert old in urdf
    with pytest.raises(ConfigError, match=words):
        chain_of(urdf.replace(old, new, 1), settings.model_copy(update=changes), "ur5e.urdf", Path())


def test_a_urdf_beside_the_cell_file_is_checked_before_any_node_starts(tmp_path):
    (tmp_path / "cell.yaml").write_text(standin_cell("xarm-reach", "ur5e").read_text() + "  urdf: arm.urdf\n")
    arguments = {"task": "xarm-reach", "cell": str(tmp_path / "cell.yaml"), "port": 0}
    (tmp_path / "arm.urdf").write_text(arm("fr3")[0])
    with pytest.raises(ConfigError, match=r"arm\.urdf is not a URDF that can be used: it has no link 'base_link'"):
        graph.build("robot.launch.py", arguments)
    (tmp_path / "arm.urdf").write_text(arm("ur5e")[0])
    assert "robot" in [node.name for node in graph.build("robot.launch.py", arguments).nodes]


def test_the_drivers_tool_pose_must_be_ours_in_whichever_fixed_frame():
    ours = chain("ur5e")
    channels = ours.channels(arm("ur5e")[2])
    in_base_link = ours.tool_pose(ours.positions(channels))
    in_base = pose_of(rotation_of((0, 0, np.pi))) @ in_base_link

    def verdict(told, frame):
        return ours.unlike_pose(told, frame, channels, "/pose") or "agrees"

    assert verdict(in_base, "base") == verdict(in_base_link, "") == "agrees"
    assert verdict(in_base @ pose_of(None, (0, 0, -0.172)), "base") == "agrees"
    assert "has the tool 2.0 cm and 0°" in verdict(in_base @ pose_of(None, (0.02, 0, 0)), "base")
    assert "0.0 cm and 6°" in verdict(in_base @ pose_of(rotation_of((0, 0, 0.1))), "base")
    assert "84.0 cm" in verdict(in_base, "base_link")
    assert "no link 'map'" in verdict(in_base, "map")
    assert "which moves" in verdict(in_base, "forearm_link")


def test_the_drivers_description_may_be_calibrated_and_not_of_another_arm():
    ours, (urdf, _, _) = chain("ur5e"), arm("ur5e")

    def verdict(theirs):
        return servo_rules.unfit_parameter({"robot_description": theirs}, "", sim_time=False, chain=ours) or "agrees"

    assert verdict(urdf.replace("-0.425 ", "-0.4256 ")) == "agrees"
    assert "puts the tool 18.8 cm" in verdict(urdf.replace("-0.425 ", "-0.6127 "))  # a UR10e's upper arm
    assert "no link 'base_link'" in verdict(arm("fr3")[0])


@pytest.mark.parametrize("name", ["ur5e", "franka_fr3", "so101"])
def test_an_example_cell_describes_an_arm_that_grips(name):
    settings = read_cell(EXAMPLES / f"cells/{name}.yaml").arm
    assert settings.tool_link
    assert [settings.opening_of(settings.gripper_position(opening)) for opening in (0, 1)] == [0, 1]
