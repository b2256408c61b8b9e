"""LeRobot datasets: their frames and joints, what is refused, and cameras that are on the robot or swapped."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lerobot_layout import write_dataset
from movie_ros import ConfigError
from movie_ros.cli.correct import correct
from movie_ros.cli.reference import reference as make_reference
from movie_ros.recording.clips import Request
from movie_ros.recording.dataset_episodes import episode_folder
from movie_ros.recording.episodes import describe, read_episodes
from movie_ros.recording.footage import open_footage
from movie_ros.recording.lerobot_dataset import Dataset
from movie_ros.recording.references import is_on_robot
from scenes import footage, seen_after, takes

LENGTHS = 3, 50, 7
VIDEO = "videos/observation.images.front/chunk-000/file-000.mp4"


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    """A frame's grey level is four times its place in the video."""
    frames = [np.full((32, 48, 3), 4 * place, np.uint8) for place in range(sum(LENGTHS))]
    places = np.arange(sum(LENGTHS), dtype=float)[:, None]
    columns = {"observation.state": places * [30, 1], "action": places, "next.reward": places}
    clips = np.split(frames, np.cumsum(LENGTHS[:-1]))
    return write_dataset(tmp_path_factory.mktemp("counting"), {"front": clips}, columns)


@pytest.fixture(scope="module")
def two_cameras(tmp_path_factory):
    """They change places in episode 1. In 2, `front` is knocked and `side` is covered."""
    front, side = takes(4, 0), takes(4, 1)
    knocked = [seen_after(frame, 5, 3)[0] for frame in front]
    cameras = {"front": [front, side, knocked], "side": [side, front, [frame // 255 for frame in side]]}
    root = write_dataset(tmp_path_factory.mktemp("two") / "data", cameras)
    make_reference(root.parent / "home", [root], episodes="0")
    return root


@given(st.data())
def test_any_frames_of_any_episode_are_the_ones_asked_for(counting, data):
    dataset = Dataset(counting)
    episode = data.draw(st.sampled_from(dataset.episodes))
    numbers = sorted(data.draw(st.sets(st.integers(0, episode.length - 1), max_size=4)))
    places = [round(frame.mean() / 4) for frame in dataset.pictures(episode, dataset.camera_key(None), numbers)]
    assert places == [sum(LENGTHS[: episode.index]) + number for number in numbers]


def test_joints_in_degrees_become_radians(counting):
    clips = open_footage([counting], Request(None, print, joints=True))
    assert next(clips[1].shots(None)).joints == pytest.approx({"state_0": np.pi / 2, "state_1": np.radians(3)})


def test_each_action_lies_between_its_frames_and_no_reward_is_lost(counting):
    with episode_folder(counting, None) as folder:
        described = describe(folder)
        *_, last = read_episodes(folder, described.observation, described.action, marked=True)
    assert [round(image.mean() / 4) for image in last.images] == list(range(53, 60))
    assert described.action.in_units(last.actions)[:, 0] == pytest.approx(range(53, 59), abs=1e-4)
    assert last.rewards.tolist() == [53, 54, 55, 56, 57, 58 + 59]


def test_the_report_tells_a_move_a_cover_and_a_swap_apart(two_cameras, tmp_path):
    correct([two_cameras], two_cameras.parent / "home", tmp_path / "out.json", copy=tmp_path / "copy")
    episodes = json.loads((tmp_path / "out.json").read_text())["episodes"]
    assert [(one["verdict"], one["shows"]) for one in episodes] == [
        *[("home", None), ("swapped", "side"), ("moved", None)],
        *[("home", None), ("swapped", "front"), ("lost", None)],
    ]
    correct([tmp_path / "copy"], two_cameras.parent / "home", tmp_path / "out.json", topic="front")
    episodes = json.loads((tmp_path / "out.json").read_text())["episodes"]
    assert [one["verdict"] for one in episodes] == ["home", "lost", "home"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "--episodes"),
        ({"episodes": "2-1"}, "rising spans"),
        ({"episodes": "0-3"}, "episodes 0 to 2"),
        ({"topic": "frnt"}, "Did you mean 'front'"),
    ],
)
def test_a_reference_that_cannot_be_made_leaves_nothing(options, words, two_cameras, tmp_path):
    with pytest.raises(ConfigError, match=words):
        make_reference(tmp_path / "home", [two_cameras], **options)
    assert not list(tmp_path.iterdir())


def test_nothing_is_written_into_the_original_or_over_a_folder(two_cameras, tmp_path):
    home = two_cameras.parent / "home"
    files = sorted(two_cameras.rglob("*"))
    for out, copy, words in (
        (two_cameras / "meta/info.json", None, "inside the dataset"),
        (tmp_path / "out.json", two_cameras / "copy", "inside the dataset"),
        (tmp_path / "out.json", two_cameras, "inside the dataset"),
        (tmp_path / "out.json", home, "already exists"),
    ):
        with pytest.raises(ConfigError, match=words):
            correct([two_cameras], home, out, copy=copy)
    with pytest.raises(ConfigError, match="inside the dataset"):
        make_reference(two_cameras / "home", [two_cameras])
    assert sorted(two_cameras.rglob("*")) == files


def edit_info(**changes):
    def edit(root):
        (root / "meta/info.json").write_text(json.dumps(json.loads((root / "meta/info.json").read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (edit_info(codebase_version="v2.1"), "Convert it to v3"),
        (edit_info(video_path="../{video_key}.mp4"), "leads out of the dataset"),
        (edit_info(fps=0), "fps"),
        (lambda root: shutil.rmtree(root / "meta/episodes"), "finalised"),
        (lambda root: (root / VIDEO).unlink(), "file-000.mp4 cannot be read"),
        (lambda root: (root / VIDEO).write_text("version https://git-lfs"), "file-000.mp4 cannot be read"),
        (lambda root: next(root.glob("meta/episodes/*/*")).write_bytes(b"PAR1"), "parquet cannot be read"),
    ],
)
def test_a_damaged_dataset_is_refused_with_the_cause(spoil, words, two_cameras, tmp_path):
    spoil(shutil.copytree(two_cameras, tmp_path / "data"))
    with pytest.raises(ConfigError, match=words):
        correct([tmp_path / "data"], two_cameras.parent / "home", tmp_path / "out.json", copy=tmp_path / "copy")
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_real_wrist_cameras_are_told_from_fixed_ones():
    def on_robot(pattern):
        return {is_on_robot(open_footage([file], Request(None, print))) for file in footage().glob(pattern)}

    assert (on_robot("lab/*/wrist.mp4"), on_robot("lab/*/scene.mp4"), on_robot("rooms/*/*.mp4")) == (
        {True},
        {False},
        {False},
    )
