"""The dashboard in Chromium. `test/ros/test_operating.py` has it over the real nodes."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from movie_ros.api.answers import Outcome
from serving import CAMERA, LEARNER, POLICY, browsing, serving

MARKUP = "<img src=x><b>bold</b>"


@pytest.fixture
def page():
    with browsing() as page:
        yield page


def test_it_asks_for_the_token_keeps_text_as_text_fits_a_tablet_and_shows_when_it_is_stale(page):
    with serving("0123456789abcdef") as service:
        service.hear(CAMERA, POLICY, LEARNER, state="unrecoverable", reason=MARKUP, method=MARKUP)
        service.outcome, requested = Outcome(success=False, message=MARKUP), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(service.url)
        for token, shown in [("wrong", "That is not the token."), (" 0123456789abcdef ", "cannot adapt to this view")]:
            page.fill("#token", token)
            page.keyboard.press("Enter")
            expect(page.locator("body")).to_contain_text(shown)
        page.get_by_role("button", name="Save").click()
        for place in ("reason", "nodes", "events", "summary", "outcome"):
            expect(page.locator(f"#{place}")).to_contain_text(MARKUP)
        assert (page.locator("img, b").count(), service.asked) == (0, ["save"])
        expect(page.locator("#simulation")).to_be_hidden()
        assert all(url.startswith(service.url) for url in requested)
        for width in (1280, 768):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width

        service.stop()
        expect(page.locator("#freshness")).to_contain_text("Stale")
        expect(page.locator("#headline")).to_contain_text("does not answer")
        expect(page.get_by_role("button", name="Reset")).to_be_disabled()


def test_another_sites_page_can_neither_work_the_controls_nor_frame_them(page, tmp_path):
    with (
        serving() as service,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        service.hear(LEARNER)
        reset = f"{service.url}/adaptation/reset"
        (tmp_path / "index.html").write_text(
            f"<iframe src={service.url}></iframe><form method=post action={reset}><button>Go</button></form>"
        )
        page.goto(f"http://127.0.0.1:{site.server_port}")
        assert page.frames[1].locator("#controls").count() == 0
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", reset)
        page.click("button")
        expect(page.locator("body")).to_contain_text("Another site's page")
        assert service.asked == []
        site.shutdown()
