import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros import ConfigError
from movie_ros.camera.resize import fitted
from movie_ros.recording.episodes import Description, begin_folder, read_episodes
from support import robot

OBSERVATION, ACTION = robot(actions=2, states=1)
GOOD = {
    "images": np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype=np.uint8),
    "robot_states": np.arange(6.0)[:, None],
    "actions": np.linspace(-1, 1, 10).reshape(5, 2),
    "success": np.arange(5) == 4,
}


def read(folder, **changes):
    begin_folder(folder, Description(task="mine", observation=OBSERVATION, action=ACTION))
    np.savez_compressed(folder / "one.npz", **{name: a for name, a in (GOOD | changes).items() if a is not None})
    return read_episodes(folder, OBSERVATION, ACTION, marked=True)


def test_episodes_as_people_save_them_read_the_same(tmp_path):
    (clean,) = read(tmp_path)
    (tmp_path / "._one.npz").write_bytes(b"from a Mac")
    description = tmp_path / "episodes.json"
    description.write_text(json.dumps(json.loads(description.read_text()), indent=1), "utf-8-sig", newline="\r\n")
    wide = np.pad(GOOD["images"].repeat(2, 1).repeat(2, 2), [(0, 0), (0, 0), (9, 9), (0, 0)])
    (saved,) = read(tmp_path, images=wide, robot_states=np.arange(6), success=1, notes=np.array("Tuesday"))
    np.testing.assert_equal(vars(saved), vars(clean))
    assert clean.marked_rewards().tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"images": GOOD["images"][1:]}, r"images has 5 frames and actions has shape \(5, 2\)"),
        ({"images": GOOD["images"] / 255}, "images is float64"),
        ({"images": GOOD["images"].transpose(0, 3, 1, 2)}, r"\(frames, height, width, 3\)"),
        ({"actions": None}, "actions is missing"),
        ({"actions": np.zeros((5, 3))}, r"actions has shape \(5, 3\) where \(5, 2\)"),
        ({"actions": np.full((5, 2), 35)}, "actions reaches 35"),
        ({"robot_states": np.array([0, 0, np.nan, 0, 0, 0])}, r"robot_states is not finite at \[2\]"),
        ({"robot_states": np.zeros(5)}, "robot_states has shape"),
        ({"rewards": np.full(5, 1e300)}, "rewards is too large"),
        ({"rewards": np.array([{}] * 5)}, "cannot read rewards"),
        ({"success": np.array(["yes"] * 5)}, "success holds <U3"),
        ({"success": np.full(5, 0.5)}, "success must hold"),
        ({"success": None}, "rewards and success are both missing"),
    ],
)
def test_a_bad_episode_names_the_file_and_the_field(changes, message, tmp_path):
    with pytest.raises(ConfigError, match=rf"one\.npz: .*{message}"):
        read(tmp_path, **changes)


def test_whatever_is_left_out_is_named(tmp_path, capsys):
    read(tmp_path)
    assert not capsys.readouterr().err
    (tmp_path / "monday").mkdir()
    for name in ("monday/two.npz", "three.npy"):
        (tmp_path / name).write_bytes((tmp_path / "one.npz").read_bytes())
    assert len(read(tmp_path, reward=np.ones(5), is_success=np.ones(5), depth=np.ones(6))) == 1
    folder, file, *arrays = capsys.readouterr().err.splitlines()
    assert f"1 .npz files in {tmp_path / 'monday'}" in folder
    assert "three.npy" in file
    assert arrays[:2] == [
        "Left out the array 'reward' of one.npz. Did you mean 'rewards'?",
        "Left out the array 'is_success' of one.npz. Did you mean 'success'?",
    ]
    assert "'depth'" in arrays[2]


def test_too_many_frames_are_refused_from_the_headers_alone(tmp_path):
    read(tmp_path)
    with zipfile.ZipFile(tmp_path / "two.npz", "w") as archive, archive.open("images.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (10**7, 9, 9, 3)})
    with pytest.raises(ConfigError, match="over 8 GiB of frames"):
        read(tmp_path)


def test_a_truncated_file_or_another_robot_is_refused(tmp_path):
    read(tmp_path)
    with pytest.raises(ConfigError, match=r"episodes\.json: action\.axes"):
        read_episodes(tmp_path, *robot(3, 1), marked=False)
    with pytest.raises(ConfigError, match="another task"):
        begin_folder(tmp_path, Description(task="other", observation=OBSERVATION, action=ACTION))
    (tmp_path / "one.npz").write_bytes((tmp_path / "one.npz").read_bytes()[:999])
    with pytest.raises(ConfigError, match=r"one\.npz: cannot read"):
        read_episodes(tmp_path, OBSERVATION, ACTION, marked=False)


@given(st.integers(40, 300), st.integers(40, 300))
def test_any_picture_keeps_its_centre_and_its_proportions(height, width):
    y, x = np.mgrid[:height, :width] + 0.5
    disc = np.hypot(y - height / 2, x - width / 2) < min(height, width) / 4
    frame = fitted(np.repeat(255 * disc.astype(np.uint8)[..., None], 3, -1), OBSERVATION)[..., 0] / 255
    for profile in (frame.sum(0), frame.sum(1)):
        assert profile.max() == pytest.approx(16, abs=1)
        assert np.average(np.arange(32), weights=profile) == pytest.approx(15.5, abs=0.5)
