"""Feeds the camera node 1080p at 30 Hz, and sees whether its frames grow older."""

import time
from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from movie_ros import graph
from movie_ros.core.files import write_atomically
from movie_ros.core.json_files import json_bytes
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from sim_bridge.standin.rehearsal import Operator, standin_cell

WIDTH_PX = 1920
HEIGHT_PX = 1080
PERIOD_S = 1 / 30
WARM_UP_S = 2
WINDOW_S = 5
WINDOWS = 4


def picture(encoding: str, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    channels = 2 if encoding == "yuv422_yuy2" else 3
    coarse = rng.integers(240, size=(27, 48, channels), dtype=np.uint8)
    pixels = cv2.resize(coarse, (WIDTH_PX, HEIGHT_PX))
    pixels += rng.integers(8, size=pixels.shape, dtype=np.uint8)
    if encoding == "jpeg":
        return CompressedImage(format="jpeg", data=messages.octets(cv2.imencode(".jpg", pixels)[1].tobytes()))
    shape = {"width": WIDTH_PX, "height": HEIGHT_PX, "step": WIDTH_PX * channels}
    return Image(encoding=encoding, data=messages.octets(pixels.tobytes()), **shape)


def measure(encoding: str) -> dict[str, float]:
    source = "/driver/compressed" if encoding == "jpeg" else "/driver/image"
    arguments = {"task": "xarm-reach", "cell": str(standin_cell("xarm")), "camera_source": source}
    built = graph.build("robot.launch.py", {**arguments, "domain": "private", "port": 0})
    built = replace(built, nodes=[node for node in built.nodes if node.name == "camera"])
    pictures = [picture(encoding, seed) for seed in range(15)]
    times_ns: list[tuple[int, int]] = []
    with closing(Observer(built)) as observer, Runner(built) as runner:
        operator = Operator(built, runner, observer)
        publisher = observer.node.create_publisher(type(pictures[0]), source, 1)
        in_turn = cycle(pictures)

        def send() -> None:
            message = next(in_turn)
            message.header = messages.header(time.time_ns(), "driver")
            publisher.publish(message)

        observer.node.create_timer(PERIOD_S, send)
        observer.subscribe(messages.CAMERA_IMAGE, lambda one: times_ns.append((time.time_ns(), messages.stamp_ns(one))))
        operator.wait(lambda: times_ns, "a frame")
        operator.pause(WARM_UP_S)
        times_ns.clear()
        operator.pause(WINDOW_S * WINDOWS)
    first_ms, *_, last_ms = np.array_split([(heard - stamp) / 1e6 for heard, stamp in times_ns], WINDOWS)
    return {
        "frames_hz": len(times_ns) / (WINDOW_S * WINDOWS),
        "first_age_ms": float(np.median(first_ms)),
        "last_age_ms": float(np.median(last_ms)),
    }


def save_backlog_figures(out: Path) -> None:
    figures = {encoding: measure(encoding) for encoding in ("rgb8", "yuv422_yuy2", "jpeg")}
    write_atomically(out, json_bytes(figures))
