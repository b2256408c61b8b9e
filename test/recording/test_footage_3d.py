"""Depth and joints through each kind of footage, by the commands."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cells import SHIPPED_REFERENCE, filmed, training_shots
from movie_ros import ConfigError
from movie_ros.camera.companions import JointHistory
from movie_ros.cli.correct import correct
from movie_ros.cli.reference import reference as make_reference
from movie_ros.recording.bags import BagWriter, typestore
from movie_ros.view.reference import load_reference
from movie_ros.view.spatial.pinhole import inverted, pose_of, rotation_of, separation
from scenes import write_pictures
from sim_bridge.shifts import DEMO_KNOCK
from support import run_command

DEPTH_TOPIC = "/cam/aligned_depth_to_color/image_raw"


def millimetres(shot):
    return (1000 * shot.depth_m).round().astype(np.uint16)


def write_bag(folder, shots, floats=False):
    """The depth comes after its picture, beside an unaligned one, and the joints are stamped between pictures."""
    types = typestore().types
    kinds = dict.fromkeys(["/cam/color/image_raw", DEPTH_TOPIC, "/cam/depth/image_rect_raw"], "sensor_msgs/msg/Image")
    kinds["/joint_states"] = "sensor_msgs/msg/JointState"
    with closing(BagWriter(folder, kinds)) as bag:

        def write(topic, second, nanosecond, *fields):
            header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](second, nanosecond), "")
            bag.write(
                topic, second, bytes(typestore().serialize_cdr(types[kinds[topic]](header, *fields), kinds[topic]))
            )

        for second, shot in enumerate(shots, 1):
            depth = np.where(shot.depth_m, shot.depth_m, np.nan).astype(">f4") if floats else millimetres(shot)
            layout = ("32FC1", 1, 4 * 168) if floats else ("16UC1", 0, 2 * 168)
            write("/cam/color/image_raw", second, 10**7, 168, 168, "rgb8", 0, 3 * 168, shot.picture.ravel())
            write(DEPTH_TOPIC, second, 10**7, 168, 168, *layout, depth.view(np.uint8).ravel())
            write("/cam/depth/image_rect_raw", second, 10**7, 2, 2, "16UC1", 0, 4, np.zeros(8, np.uint8))
            positions = np.array(list(shot.joints.values()))
            for nanosecond, off_rad in ((0, -0.01), (4 * 10**7, 0.03)):
                write("/joint_states", second, nanosecond, list(shot.joints), positions + off_rad, *np.zeros((2, 0)))
    return folder


def write_episode(path, shots):
    joints = [list(shot.joints.values()) for shot in shots]
    np.savez(path, images=[shot.picture for shot in shots], depths=list(map(millimetres, shots)), joints=joints)
    return path.with_suffix(".npz")


def write_set(folder, shots):
    write_pictures(folder, [shot.picture for shot in shots], "img_{}.png")
    for number, shot in enumerate(shots):
        cv2.imwrite(str(folder / f"depth_{number}.png"), millimetres(shot))
        np.save(folder / f"joint_state_{number}.npy", list(shot.joints.values()))
    return folder


WRITERS = {
    "bag": write_bag,
    "bag of floats": lambda path, shots: write_bag(path, shots, floats=True),
    "episode": write_episode,
    "pictures": write_set,
}


@pytest.fixture
def urdf(tmp_path):
    (tmp_path / "arm.urdf").write_text(training_shots()[2])
    return tmp_path / "arm.urdf"


@pytest.mark.parametrize("kind", WRITERS)
def test_each_kind_is_corrected_with_its_depth_and_joints(kind, tmp_path):
    (at_home, _, _), (knocked, truth, _) = filmed("none"), filmed(DEMO_KNOCK)
    correct([WRITERS[kind](tmp_path / "later", [at_home, knocked])], SHIPPED_REFERENCE, tmp_path / "out.json")
    first, second = json.loads((tmp_path / "out.json").read_text())["frames"]
    assert (first["state"], second["state"], first["warning"], second["warning"]) == ("home", "corrected", None, None)
    assert np.less(separation(np.array(second["pose"]), truth), (1, 0.015)).all()
    assert second["outlook"]["change"] is None


@pytest.mark.parametrize(("kind", "sensor"), [("bag", "rgbd"), ("pictures", "urdf")])
def test_the_training_cameras_pose_is_found_from_the_footage(kind, sensor, urdf, tmp_path):
    shots, truth, _ = training_shots()
    footage = WRITERS[kind](tmp_path / "training", shots)
    make_reference(tmp_path / "home", [footage], sensor=sensor, vertical_fov_deg=50, urdf=urdf)
    cell = load_reference(tmp_path / "home").workcell
    assert cell.has_depth == (sensor == "rgbd")
    assert np.less(separation(cell.home.pose, truth), (1, 0.015)).all()


def test_a_wrong_calibration_is_mended_and_told_and_an_inverted_one_is_refused(urdf, tmp_path, capsys):
    shots, truth, _ = training_shots()
    options = {"sensor": "urdf", "vertical_fov_deg": 50, "urdf": urdf, "camera_pose": tmp_path / "pose.txt"}
    footage = [write_episode(tmp_path / "training", shots)]
    np.savetxt(tmp_path / "pose.txt", truth @ pose_of(rotation_of((0.03, -0.04, 0.015)), (0.02, 0.01, -0.02)))
    make_reference(tmp_path / "home", footage, **options)
    told = capsys.readouterr().err
    assert ("from the given pose" in told, "outline" in told) == (True, False)
    assert np.less(separation(load_reference(tmp_path / "home").workcell.home.pose, truth), (1, 0.015)).all()
    np.savetxt(tmp_path / "pose.txt", inverted(truth))
    with pytest.raises(ConfigError, match="optical frame"):
        make_reference(tmp_path / "other", footage, **options)


def test_a_wrong_calibration_that_the_footage_cannot_mend_is_told(urdf, tmp_path, capsys):
    shots, truth, _ = training_shots()
    np.savetxt(tmp_path / "pose.txt", truth @ pose_of(rotation_of((0.03, -0.04, 0.015)), (0.02, 0.01, -0.02)))
    options = {"sensor": "rgbd", "vertical_fov_deg": 50, "urdf": urdf, "camera_pose": tmp_path / "pose.txt"}
    make_reference(tmp_path / "home", [write_episode(tmp_path / "still", shots[:1] * 12)], **options)
    assert "of the URDF's outline is on the arm" in capsys.readouterr().err
    assert not load_reference(tmp_path / "home").workcell.arm_fits


@pytest.mark.parametrize(
    ("spoil", "options", "words"),
    [
        (lambda shot: replace(shot, depth_m=shot.depth_m / 50), {}, "wrong unit"),
        (lambda shot: replace(shot, depth_m=np.roll(shot.depth_m, 8, 1)), {}, "not aligned"),
        (lambda shot: replace(shot, joints=dict.fromkeys(range(3), 0.0)), {}, "does not fit the joints"),
        (lambda shot: replace(shot, joints=dict.fromkeys(range(9), 0.0)), {}, "hardly moves"),
        (lambda shot: shot, {"vertical_fov_deg": None}, "needs the camera's lens"),
        (lambda shot: shot, {"sensor": "urdf", "urdf": None}, "needs --urdf"),
        (lambda shot: shot, {"sensor": "rgb"}, "goes with --sensor"),
    ],
)
def test_footage_that_cannot_give_a_reference_in_3d_is_refused(spoil, options, words, urdf, tmp_path):
    footage = [write_episode(tmp_path / "training", list(map(spoil, training_shots()[0])))]
    with pytest.raises(ConfigError, match=words):
        make_reference(
            tmp_path / "home", footage, **{"sensor": "rgbd", "vertical_fov_deg": 50, "urdf": urdf, **options}
        )
    assert not (tmp_path / "home").exists()


def test_footage_without_depth_cannot_make_such_a_reference_and_is_corrected_with_a_warning(tmp_path, capsys):
    footage = write_pictures(tmp_path / "plain", [shot.picture for shot in training_shots()[0]])
    with pytest.raises(ConfigError, match=r"depth_7\.png"):
        make_reference(tmp_path / "home", [footage], sensor="rgbd", vertical_fov_deg=50)
    correct([footage], SHIPPED_REFERENCE, tmp_path / "out.json")
    assert "depth is missing" in capsys.readouterr().err


def test_a_damaged_reference_is_named(tmp_path):
    shutil.copytree(SHIPPED_REFERENCE, tmp_path / "home")
    fields = json.loads((tmp_path / "home/reference.json").read_text())
    fields["workcell"]["camera_pose"][0][0] = 7
    (tmp_path / "home/reference.json").write_text(json.dumps(fields))
    with pytest.raises(ConfigError, match="not a rotation"):
        load_reference(tmp_path / "home")
    (tmp_path / "home/workcell.npz").write_bytes(b"PK")
    with pytest.raises(ConfigError, match=r"workcell\.npz does not match"):
        load_reference(tmp_path / "home")


def test_the_guide_gives_degrees_and_centimetres(tmp_path):
    done = run_command("guide", write_set(tmp_path / "now", [filmed("novel")[0]]), "--reference", SHIPPED_REFERENCE)
    assert done.returncode == 1
    assert "right +23." in done.stdout  # 0.781 m x cos 42.4° x sin 24°
    assert "move it left by 23." in done.stdout


def test_joints_are_read_between_their_stamps_and_are_missing_once_they_stop():
    history = JointHistory(kept_ns=10**9)
    history.add(0, ["gripper"], [0.04])
    for tick in range(500):
        history.add(tick * 10**7, ["a", "b"], [tick, -tick])
    assert history.at(4_985_000_000) == {"gripper": 0.04, "a": 498.5, "b": -498.5}
    assert history.at(5_300_000_000) is None
