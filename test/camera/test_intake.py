import queue
import threading
from contextlib import closing

import cv2
import imageio.v3 as imageio
import numpy as np
import pytest

from movie_ros.camera import capture
from movie_ros.camera.intake import Intake
from movie_ros.camera.resize import fitted
from movie_ros.camera.settings import CameraSettings
from movie_ros.core.specs import Channel, ObservationSpec
from support import PERIOD_NS

SPEC, START_NS, DELAY_NS = ObservationSpec(height_px=16, width_px=16), 1_000_000_000_000, 50_000_000


def intake(**settings):
    return Intake(CameraSettings(**{"source": "/image", "skip_frames": 0, **settings}), SPEC, PERIOD_NS)


def picture(number):
    return np.full((24, 32, 3), number % 256, np.uint8)


def stream(camera, captured_ns, stamps_ns=None):
    """What goes out, as rows of its stamp and its picture's number, and how many pictures were decoded."""
    decoded, sent = [], []
    for number, (true_ns, stamp_ns) in enumerate(zip(captured_ns, stamps_ns or captured_ns, strict=True)):
        if due := camera.offer(lambda n=number: decoded.append(n) or picture(n), stamp_ns, true_ns + DELAY_NS):
            sent.append((due[0], number))
    return np.array(sent), len(decoded)


def times_ns(rate_hz, count=200, jitter_s=0.002):
    jitters_s = np.random.default_rng(0).uniform(-jitter_s, jitter_s, count)
    return (START_NS + (1e9 * (np.arange(count) / rate_hz + jitters_s)).astype(int)).tolist()


@pytest.mark.parametrize("rate_hz", [25, 30, 60, 90])
@pytest.mark.parametrize("stamps", ["sound", "zero", "frozen", "another clock"])
def test_one_frame_goes_out_per_period_stamped_near_its_capture(rate_hz, stamps):
    camera, captured_ns = intake(), times_ns(rate_hz)
    given = {"zero": [0] * 200, "frozen": captured_ns[:1] * 200, "another clock": [t - 10**11 for t in captured_ns]}
    sent, decoded = stream(camera, captured_ns, given.get(stamps))
    assert set(np.diff(sent[:, 0])) == {PERIOD_NS}
    assert np.abs(sent[:, 0] - np.take(captured_ns, sent[:, 1])).max() < 1e9 / rate_hz / 2 + 5e6
    assert decoded == len(sent)
    assert (camera.repaired_stamps > 190) == (stamps != "sound")
    assert camera.received_hz == pytest.approx(rate_hz, rel=0.02)


def test_an_outage_and_a_clock_that_goes_back_stay_visible_as_boundaries():
    first = times_ns(30, 20)
    sent, _ = stream(intake(), first + [t + 2 * 10**9 for t in first] + [t - 10**10 for t in first])
    odd = [step for step in np.diff(sent[:, 0]) if step != PERIOD_NS]
    assert [np.sign(step) for step in odd] == [1, -1]
    assert odd[0] > 1e9


def test_start_up_frames_are_skipped_and_a_frozen_picture_is_dropped():
    camera = intake(skip_frames=3)
    sent = [camera.offer(lambda: picture(9), None, now_ns) for now_ns in times_ns(25, 8, jitter_s=0)]
    assert [bool(one) for one in sent] == [False] * 3 + [True] + [False] * 4
    assert (camera.dropped, "frozen" in camera.last_drop) == (4, True)


def test_the_crop_and_resize_are_those_of_training():
    wide = np.random.default_rng(0).integers(256, size=(1080, 1920, 3), dtype=np.uint8)
    assert (intake().offer(lambda: wide, None, START_NS)[1] == fitted(wide[:, 420:1500], SPEC)).all()
    camera = intake(crop={"left_px": 100, "top_px": 50, "width_px": 200, "height_px": 200})
    assert (camera.offer(lambda: wide, None, START_NS)[1] == fitted(wide[50:250, 100:300], SPEC)).all()
    assert camera.offer(lambda: picture(1), None, START_NS + PERIOD_NS) is None
    assert "outside the 32x24" in camera.last_drop


def test_a_video_plays_in_rgb_and_starts_again(tmp_path):
    imageio.imwrite(tmp_path / "é.mp4", np.full((4, 32, 32, 3), [200, 30, 30], np.uint8), fps=100, plugin="FFMPEG")
    pictures, settings = queue.Queue(), CameraSettings(source=str(tmp_path / "é.mp4"))
    with closing(capture.Capture(settings, lambda decode: pictures.put(decode()), lambda: None)):
        for _ in range(6):
            np.testing.assert_allclose(pictures.get(timeout=60)[16, 16].astype(int), [200, 30, 30], atol=8)


def test_a_device_that_fails_and_then_hangs_is_opened_again(monkeypatch):
    hung, released, pictures, opened = threading.Event(), threading.Event(), queue.Queue(), []

    class Device:
        def __init__(self, path, api):
            opened.append(path)
            self.number = len(opened)

        def read(self):
            if self.number == 2:
                hung.set()
                released.wait()
            return self.number > 1, picture(self.number)

        isOpened = release = set = lambda *_: True

    monkeypatch.setattr(cv2, "VideoCapture", Device)
    monkeypatch.setattr(capture, "HUNG_AFTER_S", 0)
    with closing(
        capture.Capture(CameraSettings(source=2), lambda decode: pictures.put(decode()), lambda: None)
    ) as reader:
        assert hung.wait(60)
        assert "no pictures" in reader.problem
        reader.watch()
        released.set()
        assert {pictures.get(timeout=60)[0, 0, 0] for _ in range(20)} == {3}
    assert opened == ["/dev/video2"] * 3


def test_a_fixed_exposure_turns_the_automatic_one_off_first():
    found = capture.device_properties(CameraSettings(source=0, exposure_s=0.008))
    assert list(found.items()) == [(cv2.CAP_PROP_AUTO_EXPOSURE, 1), (cv2.CAP_PROP_EXPOSURE, 80)]


def test_a_picture_that_was_overtaken_is_dropped():
    camera, now_ns = intake(), START_NS + 3 * PERIOD_NS
    assert camera.offer(lambda: picture(2), START_NS + PERIOD_NS, now_ns)
    assert not camera.offer(lambda: picture(1), START_NS, now_ns + PERIOD_NS)
    assert "after a newer one" in camera.last_drop


def test_a_codecs_repeats_are_a_frozen_camera_only_once_the_robot_has_moved_unseen(tmp_path):
    imageio.imwrite(tmp_path / "still.mp4", np.stack([picture(90)] * 30), fps=25, plugin="FFMPEG", macro_block_size=8)
    frames = imageio.imread(tmp_path / "still.mp4", plugin="FFMPEG")
    observation = SPEC.model_copy(update={"state": (Channel(name="tcp_x", unit="m"),)})
    for settings in ({"source": "rtsp://camera/1"}, {"source": "/decoded", "repeats": True}):
        camera, sent = Intake(CameraSettings(**settings, skip_frames=0), observation, PERIOD_NS), []
        for step, frame in enumerate([*frames, picture(7)]):
            now_ns = START_NS + step * PERIOD_NS
            camera.freeze_watch.note_state(np.float32([0.001 * (step % 2) + 0.05 * (step >= 20)]), now_ns)
            sent.append(bool(camera.offer(frame.copy, None, now_ns)))
        assert sent == [True] * 24 + [False] * 6 + [True]
        assert "the robot has moved" in camera.last_drop


class Webcam:
    """As V4L2 does, it takes the nearest mode that it has in the format that is set, and calls that success."""

    def __init__(self, path, api):
        self.values = {cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"YUYV")}

    def set(self, name, value):
        compressed = self.values[cv2.CAP_PROP_FOURCC] == cv2.VideoWriter.fourcc(*"MJPG")
        most = {cv2.CAP_PROP_FPS: 60 if compressed else 10, cv2.CAP_PROP_FRAME_WIDTH: 1280}
        if name != cv2.CAP_PROP_WB_TEMPERATURE:
            self.values[name] = min(value, most.get(name, value))
        return name in self.values

    def get(self, name):
        return self.values.get(name, -1)

    def read(self):
        return True, picture(0)

    isOpened = release = lambda _: True


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"width_px": 1280, "rate_hz": 60, "exposure_s": 0.00833}, None),
        ({"rate_hz": 60, "pixel_format": "YUYV"}, "camera.rate_hz is 60, and the device has 10"),
        ({"width_px": 1920}, "camera.width_px is 1920, and the device has 1280"),
        ({"white_balance_k": 4000}, "camera.white_balance_k is 4000, and the device lacks it"),
    ],
)
def test_a_webcam_is_asked_for_mjpeg_and_what_it_refuses_is_told(settings, words, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    opened = threading.Event()
    with closing(capture.Capture(CameraSettings(source=0, **settings), lambda _: None, opened.set)) as reader:
        assert opened.wait(60)
        assert words in reader.warning if words else reader.warning is None
