"""A real HTTP server over reports that the test posts, and a real browser."""

import itertools
import os
import shutil
import threading
import time
from contextlib import closing, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from movie_ros.api.answers import Outcome
from movie_ros.api.app import Watch, create_app
from movie_ros.api.history import History
from movie_ros.api.results import Results
from movie_ros.api.server import Server
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import AdaptationReport, CameraReport, CorrectorReport, PolicyReport
from movie_ros.recording.results import EpisodeEvent

CAMERA = CameraReport(frames=9, frame_age_s=0.01)
POLICY = PolicyReport(
    device="cpu",
    backend="onnx",
    precision="fp32",
    policy_warning=None,
    base_hash="abc",
    actions=9,
    action_age_s=0.01,
    stops=0,
    last_stop=None,
    applied_version=3,
    swaps=3,
    refused_weights=1,
    last_refusal="stale",
)
LEARNER = AdaptationReport(
    state="learning",
    reason=None,
    adapt_device="cpu",
    adapt_warning=None,
    rollbacks=0,
    method="live",
    transitions=8,
    updates=7,
    loss=1.5,
    published_version=4,
    view_shifted=True,
    view_shift_px=6.0,
    cpu_s=0.1,
)
STEADY = LEARNER.model_copy(update={"state": "steady", "loss": 1.0, "view_shifted": False, "view_shift_px": 0.1})
SIMULATOR = CAMERA.model_copy(update={"simulated": True, "shift": "none", "shifts": ["none", "novel", "fov"]})
AT_HOME = CorrectorReport(camera="front", state="home", usable=True, width_px=640, frames=9, frame_age_s=0.01)
TURNED = AT_HOME.model_copy(
    update={"camera": "side", "state": "corrected", "shift_px": 31.0, "unseen_share": 0.12, "frame_p99_ms": 4.0}
    | {"pan_deg": 5.0, "tilt_deg": -2.0, "roll_deg": 0.0, "zoom": 1.0, "advice": "Turn it 5° left."}
)
LOOP = "camera", "policy", "adaptation"


class Service:
    """It stands for the other nodes too, and notes what reaches them."""

    def __init__(self, log=None, expected=LOOP):
        self.board, self.now_s, self.asked = ReportBoard(), 100.0, []
        self.outcome = Outcome(success=True, message="Done.")
        self.watch = Watch(self.board, History(log, self.now_s), expected, lambda: self.now_s, Results("xarm-reach"))
        self.views = {}
        self.answering = threading.Event()  # while it is clear, the nodes are busy
        self.answering.set()
        self._episodes = itertools.count()

    def hear(self, *reports, **changes):
        """Half a second on. `changes` are to the last report."""
        self.now_s += 0.5
        for report in (*reports[:-1], reports[-1].model_copy(update=changes)):
            self.board.post(report, self.now_s)
        self.watch.sample()

    def end_episodes(self, *successes):
        for success in successes:
            end = EpisodeEvent(episode=next(self._episodes), event="end", stamp_ns=0, shift="none", success=success)
            self.watch.results.note(end)

    def events(self):
        return self.watch.history.since(-1, self.now_s).events

    def control(self, name):
        self.asked.append(name)
        self.answering.wait()
        return self.outcome

    set_shift = control

    def png(self, name):
        return None

    def view_png(self, camera):
        return self.views.get(camera)


@contextmanager
def serving(token=None, expected=LOOP):
    service = Service(expected=expected)
    with closing(Server(create_app(service.watch, service, token), port=0)) as server:
        server.start()
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as service.http:
            service.url, service.stop = server.url, server.close
            yield service


def until(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not (program or os.environ.get("CI")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=program)) as browser:
        yield browser


@contextmanager
def new_page(browser, **options):
    with closing(browser.new_page(**options)) as page:
        errors = []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


@contextmanager
def browsing():
    with chromium() as browser, new_page(browser) as page:
        yield page
