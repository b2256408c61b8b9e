"""With the real LeRobot, in the environment of scripts/setup_lerobot:

.venv/lerobot/bin/python -m pytest --noconftest test/with_lerobot
"""

import base64
import hashlib
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

if Path(sys.prefix).name != "lerobot":  # where it must not be missing
    pytest.importorskip("lerobot")

import draccus
import torch
import zmq
from lerobot.cameras import make_cameras_from_configs
from lerobot.cameras.zmq import ZMQCameraConfig  # noqa: F401
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.factory import make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.processor import make_default_robot_observation_processor
from lerobot.robots.so_follower import SO101FollowerConfig
from lerobot.utils.errors import DeviceNotConnectedError
from lerobot.utils.import_utils import register_third_party_plugins

from movie_ros import ConfigError, FrameError, load_model
from movie_ros.view.reference import save_reference
from scenes import middle_distance, reference, seen_after, takes

register_third_party_plugins()

ROOT = Path(__file__).parents[2]
FRONT, SIDE = (takes(1, scene=scene, seed=1)[0] for scene in range(2))
KNOCKED = seen_after(FRONT, 6, -4, 25)[0]
COVERED = np.full_like(FRONT, 9)
STEPS = 16
FILM_AN_ARM = """
import sys
import numpy as np
from sim_bridge.rendering import select_gl
select_gl()
from cells import filmed
shot, _, at_home = filmed("pose:azimuth_deg=30,roll_deg=20")
np.savez(sys.argv[1], moved=shot.picture, home=at_home, names=list(shot.joints), joints=list(shot.joints.values()))
"""


def movie_ros(*words, python=sys.executable):
    done = subprocess.run([python, "-m", "movie_ros", *map(str, words)], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    for scene, name in enumerate(("front", "side")):
        save_reference(reference(scene), folder / name)
    return folder


def test_installing_beside_lerobot_changed_none_of_its_packages():
    before = Path(sys.prefix, "before_movie_ros.txt").read_text().splitlines()
    now = subprocess.check_output([sys.executable, "-m", "pip", "freeze"], text=True).splitlines()
    assert any(line.startswith("lerobot==") for line in before)
    assert set(before) <= set(now)


@contextmanager
def image_server(pictures):
    """What LeRobot's `zmq` camera listens to. It sends `pictures` for as long as that has any."""
    ended = threading.Event()
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        port = socket.bind_to_random_port("tcp://127.0.0.1")

        def send():
            while not ended.wait(0.03):
                coded = {
                    name: base64.b64encode(cv2.imencode(".png", one)[1]).decode() for name, one in pictures.items()
                }
                if coded:
                    socket.send_string(json.dumps({"images": coded}))

        sender = threading.Thread(target=send)
        sender.start()
        try:
            yield port
        finally:
            ended.set()
            sender.join()


def cameras_of(port, home, names=("front",), on_lost="pass", color_mode="rgb"):
    """From a robot's option, as it is typed."""
    # LeRobot closes the socket 2 s after it asks its reader to stop. ZeroMQ aborts if the reader still waits on it.
    wrapped = f"type: zmq, server_address: 127.0.0.1, port: {port}, width: 320, height: 240, fps: 30, timeout_ms: 500"
    entries = (
        f"{name}: {{type: corrected, reference: {home / name}, on_lost: {on_lost}, "
        f"camera: {{{wrapped}, camera_name: {name}, color_mode: {color_mode}}}}}"
        for name in names
    )
    robot = draccus.parse(SO101FollowerConfig, args=["--port=unused", f"--cameras={{{', '.join(entries)}}}"])
    return make_cameras_from_configs(robot.cameras)


def test_a_camera_is_corrected_and_a_stale_frame_raises_as_ever(home, caplog):
    pictures = {"front": KNOCKED}
    with image_server(pictures) as port:
        camera = cameras_of(port, home)["front"]
        with pytest.raises(DeviceNotConnectedError):
            camera.read_latest()
        with camera:
            assert (camera.width, camera.height, camera.fps) == (320, 240, 30)
            for read in (camera.read_latest, camera.async_read, camera.read):
                assert middle_distance(read(), FRONT) < 8 < middle_distance(KNOCKED, FRONT)
            for picture in (FRONT, COVERED):
                pictures["front"] = picture
                until(lambda picture=picture: np.array_equal(camera.read_latest(), picture))
            until(lambda: camera.read_latest() is not None and "not found" in caplog.text)
            pictures.clear()
            with pytest.raises(TimeoutError, match="too old"):
                until(lambda: camera.read_latest(max_age_ms=200) is None)
            pictures["front"] = FRONT
        assert not camera.is_connected


def test_a_camera_that_raises_does_so_for_a_cover_and_not_for_a_knock(home):
    pictures = {"front": FRONT[..., ::-1]}
    with image_server(pictures) as port, cameras_of(port, home, on_lost="raise", color_mode="bgr")["front"] as camera:
        pictures["front"] = KNOCKED[..., ::-1]
        until(lambda: 0 < middle_distance(camera.read_latest(), FRONT[..., ::-1]) < 8)
        pictures["front"] = COVERED
        with pytest.raises(FrameError, match="not found"):
            until(lambda: camera.read_latest() is None)


def test_cameras_that_changed_places_are_named_as_they_connect(home):
    with image_server({"front": SIDE, "side": FRONT}) as port:
        cameras = cameras_of(port, home, ("front", "side"), on_lost="raise")
        with pytest.raises(FrameError, match=r"front: It shows the view of \S+side: the cameras have changed places"):
            cameras["front"].connect()
        assert not cameras["front"].is_connected


def preprocessor_with(step_config, folder, state_size=2, size=(240, 320)):
    """A saved policy's, with the documented line added to its file, and the same without it."""
    features = {
        "observation.images.front": PolicyFeature(FeatureType.VISUAL, (3, *size)),
        "observation.state": PolicyFeature(FeatureType.STATE, (state_size,)),
    }
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (2,))}
    config = ACTConfig(input_features=features, output_features=outputs, device="cpu")
    plain, after = make_pre_post_processors(config)
    plain.save_pretrained(folder)
    after.save_pretrained(folder)
    file = folder / "policy_preprocessor.json"
    fields = json.loads(file.read_text())
    fields["steps"].insert(0, {"registry_name": "correct_view", "config": step_config})
    file.write_text(json.dumps(fields))
    return make_pre_post_processors(config, pretrained_path=str(folder))[0]


def seen_by_policy(preprocessor, picture, state=(0, 0)):
    observation = {"observation.images.front": picture, "observation.state": np.array(state, np.float32)}
    image = preprocessor(prepare_observation_for_inference(observation, torch.device("cpu")))[
        "observation.images.front"
    ]
    assert (image.dtype, image.shape) == (torch.float32, (1, 3, *picture.shape[:2]))
    return (255 * image[0].permute(1, 2, 0)).round().byte().numpy()


def test_one_line_puts_the_step_before_a_saved_policy(home, tmp_path):
    preprocessor = preprocessor_with({"references": {"front": str(home / "front")}}, tmp_path)
    assert np.array_equal(seen_by_policy(preprocessor, FRONT), FRONT)
    assert middle_distance(seen_by_policy(preprocessor, KNOCKED), FRONT) < 8
    assert np.array_equal(seen_by_policy(preprocessor, COVERED), COVERED)
    preprocessor.save_pretrained(tmp_path / "again")
    assert str(home / "front") in (tmp_path / "again/policy_preprocessor.json").read_text()
    for image, words in ((torch.rand(8, 3, 240, 320), "at a time"), (torch.randn(1, 3, 240, 320), "normalises")):
        with pytest.raises(FrameError, match=words):
            preprocessor({"observation.images.front": image})
    with pytest.raises(ConfigError, match=r"no picture 'front', only observation\.images\.top"):
        preprocessor({"observation.images.top": torch.rand(1, 3, 240, 320)})


def test_the_step_passes_the_joints_and_so_undoes_travel(tmp_path):
    from lerobot_camera_movie_ros import CorrectViewStep

    simulating = ROOT / ".venv/bin/python"
    movie_ros("reference", "--task", "xarm-push", "--sensor", "urdf", "--out", tmp_path / "arm", python=simulating)
    subprocess.run([simulating, "-c", FILM_AN_ARM, tmp_path / "shot.npz"], cwd=ROOT / "test", check=True)
    shot = dict(np.load(tmp_path / "shot.npz"))
    degrees = np.degrees(shot["joints"][:7])
    references = {"front": str(tmp_path / "arm")}

    def wrong_share(picture):
        return (np.abs(picture.astype(int) - shot["home"]).max(2) > 40).mean()

    def on_robot(joints):
        pipeline = make_default_robot_observation_processor()
        pipeline.steps = [CorrectViewStep(references)]
        return pipeline({"front": shot["moved"], "wrist": COVERED, **joints})

    observation = on_robot({f"{name}.pos": angle for name, angle in zip(shot["names"], degrees, strict=False)})
    assert observation["wrist"] is COVERED
    assert wrong_share(observation["front"]) < 0.05 < wrong_share(on_robot({})["front"])
    preprocessor = preprocessor_with({"references": references}, tmp_path, 7, (168, 168))
    assert wrong_share(seen_by_policy(preprocessor, shot["moved"], degrees)) < 0.05


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """`front` is a video, and is knocked in episodes 3 and 4. `side` is kept as pictures, and is knocked in 4."""
    root = tmp_path_factory.mktemp("data") / "pick cube"
    picture = {"shape": (240, 320, 3), "names": ["height", "width", "channels"]}
    features = {
        "observation.images.front": {"dtype": "video", **picture},
        "observation.images.side": {"dtype": "image", **picture},
        "observation.images.wrist": {"dtype": "video", **picture},
        "observation.state": {"dtype": "float32", "shape": (2,), "names": ["pan.pos", "lift.pos"]},
        "action": {"dtype": "float32", "shape": (2,), "names": ["pan.pos", "lift.pos"]},
    }
    writer = LeRobotDataset.create("lab/pick", 10, features, root)
    for episode in range(6):
        for step, (front, side) in enumerate(
            zip(takes(STEPS, 0, seed=episode), takes(STEPS, 1, seed=episode), strict=True)
        ):
            front[110:130, 20 + 15 * step :][:, :20] = 255  # something that tells the frames apart
            views = {
                "front": seen_after(front, 6, -4, 25)[0] if episode in (3, 4) else front,
                "side": seen_after(side, -5)[0] if episode == 4 else side,
                "wrist": seen_after(takes(1, 2)[0], step, roll_deg=5 * step + episode, zoom=1.5)[0],
            }
            state = np.array([10 * step, -episode], np.float32)
            images = {f"observation.images.{name}": view for name, view in views.items()}
            writer.add_frame({**images, "observation.state": state, "action": state + 1, "task": "pick"})
        writer.save_episode(parallel_encoding=False)
    writer.finalize()
    return root


def checksums(root):
    files = filter(Path.is_file, root.rglob("*"))
    return {file.relative_to(root): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def test_a_dataset_gives_references_a_report_and_a_copy_that_lerobot_loads(dataset, tmp_path):
    before = checksums(dataset)
    said = movie_ros("reference", dataset, "--episodes", "0-2", "--out", tmp_path / "home")
    cameras = yaml.safe_load((tmp_path / "home/cameras.yaml").read_text())["cameras"]
    assert "wrist moves with the robot" in said
    assert [(one.get("reference"), one.get("wrist")) for one in cameras.values()] == [
        ("front", None),
        ("side", None),
        (None, True),
    ]

    options = "--reference", tmp_path / "home", "--out", tmp_path / "moves.json", "--copy", tmp_path / "copy"
    said = movie_ros("correct", dataset, *options)
    assert "front: at home in episodes 0-2, 5; moved in episodes 3-4." in said
    assert "side: at home in episodes 0-3, 5; moved in episode 4." in said
    assert len(json.loads((tmp_path / "moves.json").read_text())["frames"]) == 2 * 6 * STEPS
    assert cv2.imread(str(tmp_path / "moves.png")).std() > 0
    assert checksums(dataset) == before
    after = checksums(tmp_path / "copy")
    assert {file.parts[-3] for file in before if after[file] != before[file]} == {"data", "observation.images.front"}

    original, copy = (LeRobotDataset("lab/pick", root) for root in (dataset, tmp_path / "copy"))
    assert len(copy) == len(original) == 6 * STEPS
    for index in range(6 * STEPS):
        row = copy[index]
        assert torch.equal(row["action"], original[index]["action"])
        for name in ("front", "side"):
            key = f"observation.images.{name}"
            ours, at_home = ((255 * one[key]).permute(1, 2, 0).numpy() for one in (row, original[index % STEPS]))
            assert middle_distance(ours, at_home) < 8
        if index % STEPS in (6, 8, 10):
            assert row["observation.images.front"][:, 115:125, 25 + 15 * (index % STEPS) :][..., :10].min() > 0.85


def test_a_dataset_trains_a_model(dataset, tmp_path):
    from movie_ros.training.recipe import RecordedRecipe

    tiny = [f"--set={name}=3" for name in RecordedRecipe.model_fields if name.endswith("updates")]
    said = movie_ros("train", "--data", dataset, "--camera", "side", "--out", tmp_path / "model", *tiny)
    config = load_model(tmp_path / "model").config
    assert "each episode is taken to end in success" in said
    assert [(axis.name, axis.low, axis.high) for axis in config.action.axes] == [
        ("pan.pos", 1, 151),
        ("lift.pos", -4, 1),
    ]
    assert (config.action.period_s, config.observation.state_names) == (0.1, ["pan.pos", "lift.pos"])
