"""1080p through the corrector's real node, from a camera that this process plays and knocks."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from movie_lab.benchmark.nodes import memory_mb
from movie_lab.benchmark.view_cases import StillClip, drawn_turn, turned
from movie_ros import graph
from movie_ros.core.environment import Frame
from movie_ros.core.errors import ConfigError
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.process import make_room_for_large_images
from movie_ros.ros.runner import Runner
from movie_ros.view.geometry import resized
from movie_ros.view.reference import save_reference

SOURCE = messages.Topic("driver/image_raw", Image)
RATE_HZ = 30
FRAMES_PER_KNOCK = 2 * RATE_HZ
MOST_KNOCKS = 30  # their pictures are made beforehand
START_PATIENCE_S = 60.0
# A frame counts as corrected when its middle is this near to the unturned frame's, in levels out of 255.
CORRECTED_WITHIN_LEVELS = 5.0


def time_corrector_node(clip: StillClip, knocks: int) -> dict[str, Any]:
    home = clip.frames[0]
    rng = np.random.default_rng(0)
    pictures = [home, *(turned(home, drawn_turn(rng), clip.lens).frame for _ in range(min(knocks, MOST_KNOCKS)))]
    sent: dict[int, tuple[int, float]] = {}  # by stamp: which picture, and when
    answers: list[tuple[int, float, bool]] = []  # the stamp, when it came back, and whether it was right
    wanted = _middle(home)

    def on_corrected(message: Image) -> None:
        heard_s = time.monotonic()
        distance = np.median(np.abs(_middle(messages.frame_of(message)) - wanted))
        answers.append((messages.stamp_ns(message), heard_s, bool(distance < CORRECTED_WITHIN_LEVELS)))

    with tempfile.TemporaryDirectory() as folder:
        save_reference(clip.reference, Path(folder, "reference"))
        arguments = {"image": SOURCE.name, "reference": f"{folder}/reference", "port": 0, "data_dir": folder}
        built = graph.build("corrector.launch.py", {**arguments, "domain": "private", "reliable": True})
        make_room_for_large_images()  # as the docs tell a camera driver to
        with Runner(built) as runner, closing(Observer(built)) as observer:
            camera = observer.node.create_publisher(Image, SOURCE.name, SOURCE.qos())
            observer.subscribe(messages.corrected_image("camera"), on_corrected)
            _play_until(observer, camera, home, lambda: len(answers) > RATE_HZ)
            due_s = time.monotonic()
            for number, picture in enumerate(pictures):
                message = messages.image_message(picture, messages.header(0))
                for _ in range(FRAMES_PER_KNOCK):
                    message.header = messages.header(stamp_ns := time.time_ns())
                    sent[stamp_ns] = number, time.monotonic()
                    camera.publish(message)
                    observer.spin_until(due_s := due_s + 1 / RATE_HZ)
            observer.spin_until(due_s + 0.5)
            peak_mb = memory_mb(runner.process("corrector").pid, "VmHWM")
    return {
        "scene": clip.name,
        "memory_mb": round(peak_mb),
        **_figures(sent, [one for one in answers if one[0] in sent]),
    }


def _middle(frame: Frame) -> np.typing.NDArray[np.float32]:
    """A small copy of the part that stays in sight under any of the knocks."""
    height, width, _ = frame.shape
    part = frame[2 * height // 5 : 3 * height // 5 : 2, 2 * width // 5 : 3 * width // 5 : 2]
    return resized(np.ascontiguousarray(part), (48, 27)).astype(np.float32)


def _play_until(observer: Observer, camera: Any, frame: Frame, done: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + START_PATIENCE_S
    while not done():
        if time.monotonic() > deadline_s:
            raise ConfigError("The corrector's node gave no frames back.")
        camera.publish(messages.image_message(frame, messages.header(time.time_ns())))
        observer.spin_until(time.monotonic() + 1 / RATE_HZ)


def _figures(sent: dict[int, tuple[int, float]], answers: list[tuple[int, float, bool]]) -> dict[str, Any]:
    latencies_ms = [1e3 * (heard_s - sent[stamp_ns][1]) for stamp_ns, heard_s, _ in answers]
    knocked_s: dict[int, float] = {}
    for number, sent_s in sent.values():
        knocked_s.setdefault(number, sent_s)
    corrected_s: dict[int, float] = {}
    for stamp_ns, heard_s, right in answers:
        if right:
            corrected_s.setdefault(sent[stamp_ns][0], heard_s)
    delays_s = [
        round(corrected_s[number] - at_s, 2) if number in corrected_s else None for number, at_s in knocked_s.items()
    ]
    times_s = [sent_s for _, sent_s in sent.values()]
    return {
        "sent": len(sent),
        "sent_hz": round((len(sent) - 1) / (times_s[-1] - times_s[0]), 1),
        "returned": len(answers),
        **{f"p{rank}_ms": round(float(np.percentile(latencies_ms, rank)), 1) for rank in (50, 99)},
        "corrected_after_s": delays_s[1:],
    }
