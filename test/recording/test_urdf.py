"""A URDF's shapes and joints, against MuJoCo's own reading of the same arm."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import trimesh

from movie_ros import ConfigError
from movie_ros.recording.urdf import arm_of, read_urdf
from movie_ros.view.geometry import Lens
from movie_ros.view.spatial.pinhole import Camera
from movie_ros.view.spatial.surveying import arm_mask
from sim_bridge.references import move_at_random
from sim_bridge.tasks import make_env

BOX = '<box size=".1 .2 .3"/>'


def link(name, shape=BOX):
    return f'<link name="{name}"><visual><geometry>{shape}</geometry></visual></link>'


def joint(name, kind, parent, child, inner=""):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{inner}</joint>'


def bounds_m(arm, part=slice(None), **positions):
    points_m = arm.posed(positions).points_m[:, part]
    return np.array([points_m.min(1), points_m.max(1)])


def test_the_arm_at_its_joints_covers_what_mujoco_draws():
    with closing(make_env("xarm-hammer")) as env:
        arm = arm_of(env.urdf(), Path("arm.urdf"))
        move_at_random(env, 100, 30)
        shot = env.shot((256, 256), with_depth=False)
        camera = Camera(env.view.pose, Lens.of_fov((256, 256), env.fov_deg), (256, 256))
    covered = arm_mask(camera, arm.posed(arm.positions(shot.joints)))
    white = shot.picture.min(-1) > 190  # only the arm is
    backdrop = np.ptp(shot.picture[covered].astype(int)[:, 1:], axis=-1) > 15  # the bench is yellowish
    assert covered[white].mean() > 0.97
    assert backdrop.mean() < 0.1


def test_origins_axes_and_mimics_follow_the_urdf_standard():
    turned = '<origin xyz="1 0 0" rpy="1.5707963 0 1.5707963"/>'  # about the fixed x, and then the fixed z
    parts = [link("base"), link("slider"), link("twin"), joint("slide", "prismatic", "base", "slider", turned)]
    parts.append(
        joint("copy", "prismatic", "base", "twin", '<axis xyz="0 0 2"/><mimic joint="slide" multiplier="-2"/>')
    )
    arm = arm_of(f"<robot>{''.join(parts)}</robot>", Path("arm.urdf"))
    assert arm.order == ("slide",)
    slider_m, twin_m = (bounds_m(arm, arm.links == number, slide=0.5) for number in (1, 2))
    assert slider_m == pytest.approx(np.array([[0.85, 0.45, -0.1], [1.15, 0.55, 0.1]]), abs=1e-3)  # its axis is x
    assert twin_m.mean(0) == pytest.approx((0, 0, -1), abs=1e-3)
    outwards = np.einsum("ij,ij->j", arm.shell.points_m, arm.shell.normals)
    assert outwards.min() > 0


@pytest.mark.parametrize("suffix", ["STL", "obj", "dae"])
def test_a_packages_mesh_is_found_and_scaled(suffix, tmp_path):
    (tmp_path / "arm/urdf").mkdir(parents=True)
    content = trimesh.creation.box((100, 200, 300)).export(file_type=suffix.lower())
    (tmp_path / f"arm/link.{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)
    mesh = f'<mesh filename="package://arm/link.{suffix}" scale=".001 .001 .001"/>'
    (tmp_path / "arm/urdf/arm.urdf").write_text(f"\ufeff<robot>{link('base', mesh)}</robot>", "utf-8")
    assert bounds_m(read_urdf(tmp_path / "arm/urdf/arm.urdf"))[1] == pytest.approx((0.05, 0.1, 0.15), abs=1e-3)


@pytest.mark.parametrize(
    ("inner", "words"),
    [
        ("<link", "not a URDF"),
        ('<xacro:include xmlns:xacro="http://www.ros.org/wiki/xacro"/>', "xacro FILE"),
        (link("a") + link("b"), "one tree"),
        (link("a") + joint("j", "fixed", "a", "b"), "the link b, which is missing"),
        ('<link name="a"/>', "cover 0.0"),
        (link("a", '<box size="100 200 300"/>'), "millimetres"),
        (link("a", '<box size="1 nan 1"/>'), "finite"),
        (link("a", '<mesh filename="package://gone/a.stl"/>'), "is not found"),
        (link("a", '<mesh filename="arm.urdf"/>'), "Use STL"),
        (link("a") + link("b") + joint("j", "floating", "a", "b"), "j is floating"),
    ],
)
def test_a_urdf_that_cannot_serve_is_named_with_its_cause(inner, words, tmp_path):
    (tmp_path / "arm.urdf").write_text(f"<robot>{inner}</robot>")
    with pytest.raises(ConfigError, match=words):
        read_urdf(tmp_path / "arm.urdf")
