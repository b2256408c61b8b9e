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
from movie_ros.core.specs import ObservationSpec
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
