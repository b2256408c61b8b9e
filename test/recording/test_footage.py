"""Every kind of footage through `reference`, `correct` and `guide`."""

import json
from contextlib import closing

import cv2
import numpy as np
import pytest

from lerobot_layout import write_dataset
from movie_lab.benchmark.view_accuracy import error_px
from movie_lab.benchmark.view_cases import frames_of
from movie_ros import ConfigError
from movie_ros.cli.correct import correct
from movie_ros.cli.reference import reference as make_reference
from movie_ros.core.specs import ObservationSpec
from movie_ros.recording.bags import BagWriter, typestore
from movie_ros.recording.episodes import Description, begin_folder
from movie_ros.recording.footage import FORMATS
from movie_ros.view.reference import load_reference, save_reference
from scenes import LENS, SIZE, middle_distance, reference, seen_after, takes, write_pictures, write_video
from support import assert_refused, robot, run_command

HOME = takes(1)[0]
TURNED, TRUTH = seen_after(HOME, 8, -5, 20)
MATRIX = LENS.matrix.ravel().tolist()


def write_bag(folder, frames, topics=("/cam/image_raw",), lens=False):
    types = typestore().types
    kinds = {topic: f"sensor_msgs/msg/{'Compressed' * topic.endswith('compressed')}Image" for topic in topics}
    kinds |= {"/cam/camera_info": "sensor_msgs/msg/CameraInfo"} if lens else {}
    with closing(BagWriter(folder, kinds)) as bag:
        for number, frame in enumerate(frames):
            header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](number, 0), "")
            bgr = np.ascontiguousarray(frame[..., ::-1])
            whole = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
            fields = {
                "Image": (240, 320, "bgr8", 0, 960, bgr.ravel()),
                "CompressedImage": ("bgr8; jpeg compressed bgr8", cv2.imencode(".jpg", bgr)[1].ravel()),
                "CameraInfo": (240, 320, "", np.zeros(0), np.array(MATRIX), np.zeros(9), np.zeros(12), 0, 0, whole),
            }
            for topic, kind in kinds.items():
                message = types[kind](header, *fields[kind.rpartition("/")[2]])
                bag.write(topic, number + 1, bytes(typestore().serialize_cdr(message, kind)))
    return folder


def write_episodes(folder, frames):
    observation = ObservationSpec(height_px=240, width_px=320)
    begin_folder(folder, Description(task="cell", observation=observation, action=robot(2, 0)[1]))
    np.savez(folder / "episode_0.npz", images=np.array(frames), actions=np.zeros((len(frames) - 1, 2), "f"))
    return folder


WRITERS = {
    "LeRobot dataset": lambda path, frames: write_dataset(path, {"front": [frames]}),
    "episodes": write_episodes,
    "bag": write_bag,
    "video": lambda path, frames: write_video(path.with_suffix(".avi"), frames),
    "pictures": write_pictures,
}


@pytest.fixture
def home(tmp_path):
    save_reference(reference(), tmp_path / "home")
    return tmp_path / "home"


@pytest.mark.parametrize("kind", FORMATS)
def test_each_kind_gives_a_reference_and_is_corrected_in_order(kind, tmp_path):
    make_reference(tmp_path / "home", [WRITERS[kind](tmp_path / "before", takes())])
    assert middle_distance(load_reference(tmp_path / "home").picture, HOME) < 6

    later = WRITERS[kind](tmp_path / "später 1", [*[HOME] * 9, np.zeros_like(HOME), TURNED])
    correct([later], tmp_path / "home", tmp_path / "out.json", tmp_path / "out.mp4")
    written = json.loads((tmp_path / "out.json").read_text())
    *_, lost, turned = written["frames"]
    assert written["format_version"] == 1
    assert [frame["state"] for frame in written["frames"]] == [*["home"] * 9, "lost", "corrected"]
    assert (lost["homography"], lost["shift_px"]) == (None, None)
    assert error_px(np.array(turned["homography"]), TRUTH, SIZE) < 1
    video = frames_of(tmp_path / "out.mp4")
    assert len(video) == 11
    assert middle_distance(video[-1], HOME) < 15 < middle_distance(TURNED, HOME)


def test_a_bag_gives_its_lens_and_asks_which_of_two_cameras(tmp_path):
    bag = write_bag(tmp_path / "bag", takes(3), ("/cam/image_raw/compressed", "/wrist/image_raw"), lens=True)
    with pytest.raises(ConfigError, match="--topic: /cam/image_raw/compressed, /wrist/image_raw"):
        make_reference(tmp_path / "home", [bag])
    make_reference(tmp_path / "home", [bag], topic="cam/image_raw/compressed")
    assert load_reference(tmp_path / "home").lens == LENS


def test_masks_beside_the_pictures_are_named_and_left_out_and_a_second_camera_is_asked_about(tmp_path, capsys):
    folder = write_pictures(tmp_path / "set", takes(3), "left_{}.png")
    write_pictures(folder, [HOME[..., 0] // 128 * 255] * 3, "mask_{}.png")
    make_reference(tmp_path / "home", [folder])
    assert load_reference(tmp_path / "home").frames == 3
    assert "Leaving out mask_*.png" in capsys.readouterr().err
    write_pictures(folder, takes(3, scene=1), "right_{}.png")
    with pytest.raises(ConfigError, match=r"left_\*\.png or .*right_\*\.png"):
        make_reference(tmp_path / "other", [folder])


@pytest.mark.parametrize(
    "text",
    [
        f"image_width: 320\r\nimage_height: 240\r\ncamera_matrix:\r\n  rows: 3\r\n  data: {MATRIX}\r\n",
        f"\ufeffheight: 240\nwidth: 320\nk: {MATRIX}\n---\n",
        f"height: 480\nwidth: 640\nK: {LENS.resized(SIZE, (640, 480)).matrix.ravel().tolist()}\n",
        "\n".join(" ".join(map(str, row)) for row in LENS.matrix.tolist()),
    ],
    ids=["camera_calibration", "topic echo", "another size", "matrix"],
)
def test_a_lens_is_read_as_the_tools_write_it(text, tmp_path):
    (tmp_path / "lens").write_text(text)
    make_reference(tmp_path / "home", [write_pictures(tmp_path / "set", [HOME])], lens=tmp_path / "lens")
    assert load_reference(tmp_path / "home").lens.matrix.ravel().tolist() == pytest.approx(MATRIX)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("clip.mp4", b"", "is empty"),
        ("clip.mp4", b"not a video" * 99, "is not a video"),
        ("shot.png", b"\x89PNG\r\n\x1a\n", "is not a picture"),
        ("notes.txt", b"hello", "holds no footage"),
        ("wall.png", cv2.imencode(".png", np.full_like(HOME, 99))[1].tobytes(), "featureless"),
    ],
    ids=["empty", "not a video", "cut short", "text", "featureless"],
)
def test_bad_footage_is_named_and_nothing_is_overwritten(name, content, words, home, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError, match=f"{name}.*{words}"):
        make_reference(home, [tmp_path / name], overwrite=True)
    assert load_reference(home).fingerprint() == reference().fingerprint()


def test_correct_destroys_no_input_and_leaves_its_outputs_alone_when_it_fails(home, tmp_path):
    video = write_video(tmp_path / "clip.avi", [HOME]).rename(tmp_path / "clip.mp4")
    out = tmp_path / "out.json"
    for outputs in ((home / "reference.json", None), (out, video), (video, None)):
        with pytest.raises(ConfigError, match="would destroy"):
            correct([video], home, *outputs)
    out.write_text("earlier")
    wide = write_video(tmp_path / "wide.avi", takes(1, size=(320, 180)))
    before = sorted(tmp_path.iterdir())
    with pytest.raises(ConfigError, match=r"wide\.avi: .*other proportions"):
        correct([video, wide], home, out, tmp_path / "out.mp4")
    assert (out.read_text(), sorted(tmp_path.iterdir())) == ("earlier", before)


def test_the_guide_says_which_way_and_its_exit_code_whether_the_camera_is_back(home, tmp_path):
    write_pictures(tmp_path, [TURNED])
    away = run_command("guide", tmp_path / "0.png", "--reference", home, "--overlay", tmp_path / "overlay.png")
    assert (away.returncode, away.stderr) == (1, "")
    assert "roll it clockwise by 20.0°, tilt it up by 5.0°, pan it left by 8.0°" in away.stdout
    assert cv2.imread(str(tmp_path / "overlay.png")).shape == (300, 1200, 3)
    back = run_command("guide", write_video(tmp_path / "clip.avi", [TURNED, HOME]), "--reference", home)
    assert back.returncode == 0
    assert back.stdout.endswith("The camera is within tolerance.\n")
    assert_refused(run_command("guide", tmp_path / "0.png", "--reference", tmp_path), "movie-ros reference")
