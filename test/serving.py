"""A real HTTP server over reports that the test posts, and a real browser."""

import os
import shutil
from contextlib import closing, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from movie_ros.api.answers import Outcome
from movie_ros.api.app import Watch, create_app
from movie_ros.api.history import History
from movie_ros.api.server import Server
from movie_ros.core.board import ReportBoard
from movie_ros.core.reports import AdaptationReport, CameraReport, PolicyReport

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


class Service:
    """It stands for the other nodes too, and notes what reaches them."""

    def __init__(self, log=None):
        self.board, self.now_s, self.asked = ReportBoard(), 100.0, []
        self.outcome = Outcome(success=True, message="Done.")
        self.watch = Watch(self.board, History(log, self.now_s), ["camera", "policy", "adaptation"], lambda: self.now_s)

    def hear(self, *reports, **changes):
        """Half a second on. `changes` are to the last report."""
        self.now_s += 0.5
        for report in (*reports[:-1], reports[-1].model_copy(update=changes)):
            self.board.post(report, self.now_s)
        self.watch.history.note(self.board, self.watch.checkups(), self.now_s)

    def control(self, name):
        self.asked.append(name)
        return self.outcome

    set_shift = control

    def png(self, name):
        return None


@contextmanager
def serving(token=None):
    service = Service()
    with closing(Server(create_app(service.watch, service, token), port=0)) as server:
        server.start()
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as service.http:
            service.url, service.stop = server.url, server.close
            yield service


@contextmanager
def browsing():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium)) as browser:
        page, errors = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []
