"""The dashboard in Chromium. `test/ros/test_operating.py` has it over the real nodes."""

import io
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from movie_ros.api.answers import Outcome
from serving import AT_HOME, CAMERA, LEARNER, POLICY, SIMULATOR, STEADY, TURNED, chromium, new_page, serving, until

MARKUP = "<img src=x><b>bold</b>"
LINE_COLOUR = 0x1F, 0x5F, 0xBF
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


@pytest.fixture
def service():
    with serving() as service:
        service.hear(SIMULATOR, POLICY, STEADY)
        yield service
        service.answering.set()


def line_heights(page, plot):
    """Of the pixels of a plot's line, as parts of the plot's height above its foot."""
    picture = Image.open(io.BytesIO(page.locator(f"#{plot}").screenshot())).convert("RGB")
    rows, _ = np.nonzero(np.abs(np.asarray(picture, int) - LINE_COLOUR).max(2) < 40)
    return 1 - rows / picture.height


def touch(page, start, end):
    session = page.context.new_cdp_session(page)
    points = [[{"x": x, "y": y}] for x, y in np.linspace(start, end, 8).tolist()]
    for kind, touches in zip(["touchStart", *["touchMove"] * 7, "touchEnd"], [*points, []], strict=True):
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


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


def test_signed_out_a_press_and_the_route_list_both_ask_for_the_token(page):
    with serving("0123456789abcdef") as service:
        service.hear(LEARNER)
        page.goto(service.url)
        page.get_by_role("button", name="Freeze").click()
        expect(page.locator("#outcome")).to_have_text("Nothing was done: enter the token first.")
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.get_by_role("link", name="REST").click()
        page.wait_for_url("**/docs")
        page.fill("#token", "0123456789abcdef")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("POST /adaptation/undo")
        assert page.locator("main section").first.bounding_box()["width"] > 1000
        assert all(url.startswith(service.url) for url in requested)
        page.set_viewport_size(PHONE["viewport"])
        assert (fits(page), service.asked) == (True, [])


def test_the_task_and_its_failures_are_shown_and_plots_show_neither_noise_nor_an_old_loss(page, service):
    for step in range(60):
        service.hear(SIMULATOR, POLICY, STEADY, view_shift_px=0.1 * (step % 2))
    page.goto(service.url)
    expect(page.locator("#verdict")).to_have_attribute("data-level", "ok")
    expect(page.locator("#loss-now")).to_have_text("1.00")
    assert np.ptp(line_heights(page, "moved")) < 0.05
    for words in ("1 is as in training", "One step in a hundred"):
        expect(page.locator("#plots")).to_contain_text(words)

    service.end_episodes(True, False, False, False)
    expect(page.locator("#headline")).to_have_text("The robot is failing at its task")
    expect(page.locator("#task")).to_contain_text("Task: xarm-reach")
    expect(page.locator("#results li")).to_have_text(["✓", "✗", "✗", "✗"])

    service.hear(SIMULATOR, POLICY, LEARNER, state="frozen", loss=None, view_untried=True)
    expect(page.locator("#headline")).to_have_text("The camera has moved while adaptation is frozen")
    expect(page.locator("#loss-now")).to_have_text("\N{EN DASH}")


def test_presses_are_sent_in_order_keep_the_focus_and_ask_before_they_give_up_weights(page, service):
    page.goto(service.url)
    expect(page.locator("#freshness")).to_have_text("Live")
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Roll back").click()
    assert "Undo brings these back" in questions[0]

    service.answering.clear()
    for name in ("Freeze", "Resume"):
        page.get_by_role("button", name=name).press("Enter")
    service.answering.set()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").press("Enter")
    page.get_by_role("button", name="Undo").press("Enter")
    until(lambda: len(service.asked) == 4)
    assert service.asked == ["freeze", "resume", "rollback", "undo"]
    expect(page.locator("#outcome")).to_have_text("Done.")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()


@pytest.mark.parametrize("ending", [{"state": "steady"}, {"state": "frozen", "instance": "restarted"}])
def test_a_message_ends_with_its_state(page, service, ending):
    service.hear(SIMULATOR, POLICY, STEADY, state="frozen")
    service.outcome = Outcome(success=True, message="Adaptation is frozen.")
    page.goto(service.url)
    page.get_by_role("button", name="Freeze").click()
    expect(page.locator("#outcome")).to_have_text("Adaptation is frozen.")
    for _ in range(2):
        page.wait_for_event("request", lambda request: request.url.endswith("/nodes"))
    assert page.locator("#outcome").text_content() == "Adaptation is frozen."
    service.hear(SIMULATOR, POLICY, STEADY, **ending)
    expect(page.locator("#outcome")).to_be_empty()


def test_a_slow_drag_is_one_move_and_the_list_shows_the_shift_in_force(page, service):
    page.goto(service.url)
    expect(page.locator("#shift")).to_have_value("none")
    box = page.locator("#camera").bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 50, box["y"] + 50, steps=10)
    expect(page.locator("#shift-next")).to_contain_text("Let go for pose:")
    page.mouse.up()
    until(lambda: service.asked)

    page.context.set_offline(True)
    page.select_option("#shift", "novel")
    expect(page.locator("#outcome")).to_contain_text("not known whether this was done")
    page.context.set_offline(False)
    expect(page.locator("#shift")).to_have_value("none")
    (move,) = service.asked
    assert move.startswith("pose:azimuth_deg=3")


def test_on_a_phone_events_are_readable_and_a_scroll_leaves_the_camera_alone(browser, service):
    with new_page(browser, **PHONE) as page:
        page.goto(service.url)
        expect(page.locator("#events")).to_contain_text("The robot understands its camera.")
        assert page.locator("#events td:last-child").first.bounding_box()["width"] > 300
        assert fits(page)
        box = page.locator("#camera").bounding_box()
        left, top = box["x"] + 10, box["y"] + 50
        touch(page, (left, top), (left + 60, top))
        until(lambda: service.asked)
        touch(page, (left, top), (left + 8, top - 150))
        page.wait_for_function("() => scrollY > 0")
        page.get_by_role("button", name="Save").press("Enter")
        until(lambda: "save" in service.asked)
        assert [request.partition("=")[0] for request in service.asked] == ["pose:azimuth_deg", "save"]


def test_each_corrector_has_a_card_with_its_turn_its_advice_and_three_panels(page):
    colours = [[255, 0, 0], [0, 255, 0], [0, 0, 255]]
    with serving(expected=["corrector:front", "corrector:side"]) as service, io.BytesIO() as file:
        Image.fromarray(np.uint8([colours]).repeat(48, 0).repeat(64, 1)).save(file, "png")
        service.views["side"] = file.getvalue()
        service.hear(TURNED)
        page.goto(service.url)
        front, side = (page.locator("#correctors .corrector").nth(index) for index in range(2))
        expect(side.locator("h2")).to_have_text("side: corrected")
        expect(side.locator(".turn")).to_contain_text("31.0 px in 640 · pan +5.0° · tilt -2.0°")
        expect(side.locator(".advice")).to_have_text(TURNED.advice)
        expect(side.locator("canvas").last).to_have_attribute("width", "64")
        pixel = "canvas => [...canvas.getContext('2d').getImageData(32, 24, 1, 1).data].slice(0, 3)"
        assert [canvas.evaluate(pixel) for canvas in side.locator("canvas").all()] == colours
        expect(front).to_contain_text("The corrector:front node is silent.")
        expect(front).to_contain_class("missing")
        for part in ("views", "adaptation", "plots"):
            expect(page.locator(f"#{part}")).to_be_hidden()

        in_3d = {"right_cm": 12.0, "up_cm": -3.0, "forward_cm": 0.5, "out_of_sight_share": 0.3, "hidden_share": 0.05}
        service.hear(TURNED, **in_3d, concern=MARKUP)
        expect(side.locator(".turn")).to_contain_text("right +12.0 cm · up -3.0 cm · forward +0.5 cm")
        expect(side.locator(".turn")).to_contain_text("work area 30% out of sight, 5% hidden")
        expect(side.locator(".concern")).to_have_text(MARKUP)

        service.hear(AT_HOME, TURNED, pan_deg=None, tilt_deg=None, advice=MARKUP)
        expect(page.locator("#headline")).to_have_text("A camera has moved, and its view is corrected")
        expect(side.locator(".turn")).to_contain_text("in 640 · roll 0.0°")
        expect(side.locator(".advice")).to_have_text(MARKUP)
        page.set_viewport_size(PHONE["viewport"])
        assert fits(page)
