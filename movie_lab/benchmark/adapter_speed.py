"""What each adapter adds to the corrector's own time. Run it in LeRobot's environment, with a file for the figures."""

import json
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import msgpack
import numpy as np
import torch
import typer
from lerobot.cameras.opencv import OpenCVCamera, OpenCVCameraConfig
from websockets.sync.client import connect
from websockets.sync.server import ServerConnection, serve

from movie_lab.benchmark.drawn_scene import drawn_scene, filmed
from movie_lab.benchmark.timing import in_turns
from movie_ros.adapters.lerobot_camera import CorrectedCamera, CorrectedCameraConfig
from movie_ros.adapters.lerobot_step import CorrectViewStep
from movie_ros.adapters.openpi_messages import RequestCorrector
from movie_ros.adapters.openpi_proxy import LINK, LOOPBACK, Proxy
from movie_ros.core.environment import Frame
from movie_ros.view.building import SAMPLES, Sample, build_reference
from movie_ros.view.corrector import Corrector
from movie_ros.view.reference import Reference, save_reference

SIZE = 640, 480
OPENPI_SIZE = 224, 168  # inside its bars
CALLS = 300
WARM_UP_CALLS = 30
ANSWER = bytes(50 * 8 * 4)  # a chunk of actions
Call = Callable[[], object]


def _with_arm(frame: Frame, row_px: int) -> Frame:
    return np.asarray(cv2.line(frame.copy(), (0, row_px), (250, row_px), (200, 30, 30), 40), np.uint8)


def _added_ms(call: Call, without: Call = lambda: None) -> dict[str, float]:
    """Medians. The corrector is timed inside the same call, and `without` is what the host would do anyway."""
    own_s = []
    correct = Corrector.correct

    def timed(*arguments: Any) -> Any:
        started_s = time.perf_counter()
        correction = correct(*arguments)
        own_s.append(time.perf_counter() - started_s)
        return correction

    added_s = []
    with patch.object(Corrector, "correct", timed):
        for _ in range(WARM_UP_CALLS + CALLS):
            started_s = time.perf_counter()
            call()
            between_s = time.perf_counter()
            without()
            added_s.append(between_s - started_s - own_s[-1] - (time.perf_counter() - between_s))
    times_s = {"corrector_ms": own_s, "added_ms": added_s}
    return {name: round(1e3 * float(np.median(times[WARM_UP_CALLS:])), 2) for name, times in times_s.items()}


def _camera(folder: Path, frame: Frame) -> dict[str, float]:
    camera = CorrectedCamera(CorrectedCameraConfig(camera=OpenCVCameraConfig(0), reference=folder, on_lost="raise"))
    with patch.object(OpenCVCamera, "read_latest", lambda *_: frame):  # a device would only hand over its buffer
        return _added_ms(camera.read_latest)


def _step(folder: Path, image: Any) -> dict[str, float]:
    step = CorrectViewStep({"front": str(folder)})
    return _added_ms(lambda: step({"observation": {"front": image}}))


@contextmanager
def _serving(server: Any) -> Iterator[str]:
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://{LOOPBACK}:{server.socket.getsockname()[1]}"


def _proxy(reference: Reference, frame: Frame) -> dict[str, float]:
    """A round trip with two pictures, of which one is corrected, beside one that goes straight to the server."""
    small = cv2.resize(frame, OPENPI_SIZE, interpolation=cv2.INTER_AREA)
    picture = np.pad(small, ((28, 28), (0, 0), (0, 0)))
    packed = {b"__ndarray__": True, b"data": picture.tobytes(), b"dtype": "|u1", b"shape": picture.shape}
    request = msgpack.packb({"image": packed, "wrist": packed, "prompt": "pick up the cube"})

    def answer(connection: ServerConnection) -> None:
        for _ in connection:
            connection.send(ANSWER)

    with _serving(serve(answer, LOOPBACK, 0, **LINK)) as server_url:
        proxy = Proxy(server_url, 0, 1 << 20, lambda: RequestCorrector({"image": reference}, None, "pass"))
        with _serving(proxy.server) as url, connect(url, **LINK) as through, connect(server_url, **LINK) as straight:

            def round_trip(client: Any) -> None:
                client.send(request)
                client.recv()

            return _added_ms(lambda: round_trip(through), lambda: round_trip(straight))


def time_adapters(out: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(0)
    scene = drawn_scene(0, SIZE)
    samples = [Sample.of(filmed(_with_arm(scene, 40 + 10 * n), rng), "drawn", n) for n in range(SAMPLES)]
    reference = build_reference(samples, at_work=True)
    home = filmed(_with_arm(scene, 240), rng)
    turned = np.asarray(cv2.warpAffine(home, cv2.getRotationMatrix2D((320, 600), 8, 1), SIZE), np.uint8)
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        save_reference(reference, folder := Path(scratch, "home"))
        for name, frame in (("home", home), ("turned", turned)):
            tensor = (torch.from_numpy(frame).permute(2, 0, 1).contiguous() / 255)[None]
            figures[name] = {
                "camera": _camera(folder, frame),
                "step on a robot": _step(folder, frame),
                "step in a policy": _step(folder, tensor),
                "proxy": _proxy(reference, frame),
            }
    with_stills, without = Corrector(reference), Corrector(replace(reference, stills=None))
    figures["stills"] = in_turns(
        {"with": lambda: with_stills.correct(turned), "without": lambda: without.correct(turned)}, CALLS
    )
    out.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    typer.run(time_adapters)
