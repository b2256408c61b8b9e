"""`movie-ros openpi` between openpi's own client and a server that follows the source of openpi's."""

import logging
import re
import subprocess
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from openpi_client import msgpack_numpy
from openpi_client.image_tools import resize_with_pad
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from cells import cell_reference, filmed, unlike_share
from movie_ros import FrameError
from movie_ros.adapters.openpi_messages import RequestCorrector
from movie_ros.view.reference import save_reference
from scenes import middle_distance, reference, seen_after, takes
from support import assert_refused, command, run_command

FRONT, SIDE = (takes(1, scene=scene, seed=1)[0] for scene in range(2))
KNOCKED = seen_after(FRONT, 6, -4, 25)[0]
DROID = "observation/exterior_image_1_left"
ALOHA = "images/cam_high"
KEY = "let-me-in"


def padded(picture):
    return resize_with_pad(picture, 224, 224)


@contextmanager
def policy_server():
    """Its policy answers with the request, and fails on one with no prompt."""

    def handle(connection):
        connection.send(msgpack_numpy.packb({"reset_pose": [0, 1]}))
        for message in connection:
            try:
                request = msgpack_numpy.unpackb(message)
                connection.send(msgpack_numpy.packb({"said": request["prompt"], "got": request, "bytes": message}))
            except (KeyError, ValueError) as error:
                connection.send(f"Traceback: {error!r}")
                connection.close(1011, "Traceback included in previous frame.")

    def guard(connection, request):
        if request.headers.get("Authorization", f"Api-Key {KEY}") != f"Api-Key {KEY}":
            return connection.respond(401, "No.")
        return None

    with serve(handle, "127.0.0.1", 0, compression=None, max_size=None, process_request=guard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}", server


@contextmanager
def proxy_to(server_url, *options):
    line = command("openpi", "--server", server_url, "--port", 0, *options)
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"ws://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openpi") / "front"
    save_reference(reference(), folder)
    return folder


@pytest.fixture(scope="module")
def proxy(home):
    pictures = f"--picture={DROID}={home}", f"--picture={ALOHA}={home}"
    with policy_server() as (server_url, _), proxy_to(server_url, *pictures, "--max-mb=1") as url:
        yield url


def test_the_named_picture_is_corrected_inside_its_bars_and_all_else_is_kept(proxy):
    client = WebsocketClientPolicy(proxy, api_key=KEY)
    others = {"wrist": padded(SIDE), "state": np.arange(7, dtype=np.float32), "step": np.int16(3), "prompt": "größer"}
    assert client.get_server_metadata() == {"reset_pose": [0, 1]}
    at_home = {DROID: padded(FRONT), **others}
    assert client.infer(at_home)["bytes"] == msgpack_numpy.packb(at_home)

    got = client.infer({DROID: padded(KNOCKED), **others})["got"]
    assert middle_distance(got[DROID], padded(FRONT)) < 8 < middle_distance(padded(KNOCKED), padded(FRONT))
    assert not got[DROID][:28].any()
    assert not got[DROID][-28:].any()
    assert msgpack_numpy.packb(got) == msgpack_numpy.packb({DROID: got[DROID], **others})


def test_a_nested_picture_with_its_channels_first_is_corrected(proxy):
    request = {"images": {"cam_high": padded(KNOCKED).transpose(2, 0, 1)}, "prompt": ""}
    got = WebsocketClientPolicy(proxy).infer(request)["got"]["images"]["cam_high"]
    assert middle_distance(got.transpose(1, 2, 0), padded(FRONT)) < 8


@pytest.mark.parametrize(
    "pictures", [{}, {DROID: padded(FRONT) * 0}, {DROID: padded(SIDE)}], ids=["none", "black", "lost"]
)
def test_a_picture_that_is_missing_or_lost_goes_on_or_raises(pictures, proxy):
    request = {**pictures, "prompt": ""}
    assert WebsocketClientPolicy(proxy).infer(request)["bytes"] == msgpack_numpy.packb(request)
    with pytest.raises(FrameError, match=DROID):
        RequestCorrector({DROID: reference()}, None, "raise").corrected(msgpack_numpy.packb(request))


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({DROID: padded(FRONT)}, r"Traceback: KeyError\('prompt'\)"),
        ({DROID: padded(FRONT) / np.float32(255)}, "movie_ros: .* Send uint8"),
        ({DROID: FRONT[:224, :224]}, "movie_ros: .* no black bars"),
        ({DROID: "front.png"}, "movie_ros: .* not a NumPy array"),
    ],
)
def test_the_servers_errors_and_ours_reach_the_client(request_, words, proxy):
    client = WebsocketClientPolicy(proxy)
    with pytest.raises(RuntimeError, match=words):
        client.infer(request_)
    with pytest.raises(ConnectionClosed, match="1011"):
        client.infer(request_)


def test_what_is_too_large_or_not_allowed_is_refused_and_the_proxy_goes_on(proxy):
    with pytest.raises(ConnectionClosed, match="1009"):
        WebsocketClientPolicy(proxy).infer({"prompt": np.zeros(1 << 20, np.uint8)})
    with pytest.raises(InvalidStatus, match="401"):
        WebsocketClientPolicy(proxy, api_key="another")
    with pytest.raises(InvalidStatus, match="403"):
        connect(proxy, origin="https://example.org")
    assert WebsocketClientPolicy(proxy).infer({"prompt": "on"})["said"] == "on"


def test_it_is_as_healthy_as_its_server(home):
    with policy_server() as (server_url, server), proxy_to(server_url, f"--picture=image={home}") as url:
        health = url.replace("ws:", "http:") + "/healthz"
        assert httpx.get(health, trust_env=False).status_code == 200
        server.shutdown()
        assert httpx.get(health, trust_env=False).status_code == 502
        with pytest.raises(InvalidStatus, match="502"):
            WebsocketClientPolicy(url)


def test_the_joints_of_a_request_undo_travel():
    shot, _, at_home = filmed("pose:azimuth_deg=30,roll_deg=20")
    message = msgpack_numpy.packb({"image": shot.picture, "state": np.array([*shot.joints.values(), 0.5])})
    shares = []
    for joints_key in ("state", None):
        corrected = RequestCorrector({"image": cell_reference("urdf")}, joints_key, "pass").corrected(message)
        shares.append(unlike_share(msgpack_numpy.unpackb(corrected)["image"], at_home))
    assert shares[0] < 0.04 < shares[1]


def test_pictures_that_changed_places_are_named(caplog):
    corrector = RequestCorrector({"left": reference(0), "right": reference(1)}, None, "pass")
    message = msgpack_numpy.packb({"left": padded(SIDE), "right": padded(FRONT)})
    with caplog.at_level(logging.WARNING):
        assert corrector.corrected(message) is message
    assert "left: It shows the view of right" in caplog.text
    assert "right: It shows the view of left" in caplog.text


@pytest.mark.parametrize(
    ("option", "words"),
    [("--server=localhost:8000", "ws://"), ("--port=8000", "another --port"), ("--on-lost=stop", "raise")],
)
def test_a_wrong_option_is_refused(option, words, home):
    assert_refused(run_command("openpi", f"--picture=image={home}", option), words)
